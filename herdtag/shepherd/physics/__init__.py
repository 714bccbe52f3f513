"""The same field, sheep and dog in a physics engine. Only `driving` needs MuJoCo."""
