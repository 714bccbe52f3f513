# The defaults of herdtag.shepherd.learning.settings.Randomisation, which make the shipped policies.
