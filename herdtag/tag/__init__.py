"""What runs on a tag: fence geometry, controllers, the welfare guard, radio and energy."""
