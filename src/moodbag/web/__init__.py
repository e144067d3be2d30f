"""The web application and the labelling tool."""
