"""Format counts for messages."""


def counted(number: float, noun: str, plural: str | None = None) -> str:
    """Give a whole number with its noun, whose plural by default adds an s.

    >>> counted(1, "tag"), counted(10_000, "tag"), counted(0, "fix", "fixes")
    ('1 tag', '10,000 tags', '0 fixes')
    """
    return f"{number:,.0f} {noun if round(number) == 1 else plural or noun + 's'}"
