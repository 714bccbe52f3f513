"""`python -m herdtag`"""

from herdtag.cli import main

main()
