"""Record drives, and compare what the dog perceived with the truth."""
