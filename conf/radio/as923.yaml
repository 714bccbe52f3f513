# With the 400 ms dwell limit, at SF9.
region: AS923
