"""From config to runs to a dataset, for any task. Nothing here knows about cows."""
