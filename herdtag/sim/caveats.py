"""When a result is easy to misread, and what to say about it."""

MIN_COWS_AT_FENCE = 10
MAX_FALL_TO_COME = 0.01  # in p(n), over a cow's next thousand bursts

NEVER_RETURNED = (
    "Escaped cows are never brought back, so a fence that loses every cow shows few breaches and "
    "a long battery. Judge it by outside_fraction."
)


def still_falling(fall_to_come: float, where: str = "") -> str:
    """Say that the herd had not finished habituating."""
    return (
        f"p(n) is still falling at the end of the run{where}, with up to {fall_to_come:.2f} to go, "
        "so later days would be worse. Run for more days, or set response.bursts_heard."
    )


def too_few_at_fence(cows: float, where: str = "") -> str:
    """Say that the fence was hardly tested."""
    return (
        f"Only {cows:.0f} {'cow' if cows == 1 else 'cows'} met the fence{where}: too few to "
        "compare settings. Use more cows, days or seeds, or a stronger pull."
    )


def other_stimulus(label: str, stimulus: str) -> str:
    """Say that a curve was measured with more than sound."""
    return (
        f'Response {label} was fitted to "{stimulus}". Those cows had learnt that a pulse follows '
        "the tone, so it flatters a tag that only makes sound."
    )
