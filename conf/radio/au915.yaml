# With the 400 ms dwell limit, under which SF10 is the longest range.
region: AU915
