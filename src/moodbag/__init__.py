"""Learn what sentiment texts carry and how readers will react."""
