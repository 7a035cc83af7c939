"""A roguelike of generated rooms, after DeepCrawl, XLand and AdA."""
