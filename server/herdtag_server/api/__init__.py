"""The HTTP routes, and the security middleware. Each route is a thin call to the store."""
