"""Fit the response curve p(n) to a cue log.

`fitting` reads the log and `result` reports. Between them, `selection` fits each of `shapes` with
`curve`, by maximising the `likelihood` of the log's `counts`.
"""

TARGET_POWER = 0.8
"""The power to detect habituation that a planned trial should have."""

AIC_MARGIN = 6.0
"""A shape is clearly beaten by one whose AIC is lower by more than this: odds of 20 to 1."""
