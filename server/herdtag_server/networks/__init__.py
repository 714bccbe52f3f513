"""LoRaWAN network servers: parsing their uplinks, and pushing downlinks to them."""
