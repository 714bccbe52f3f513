# At SF9, the longest range at which a report every 15 minutes keeps to fair use.
region: EU868
