# No site: no sun, a cell at 20 °C, and the herd's own hours. A panel then gets Greensboro's weather.
