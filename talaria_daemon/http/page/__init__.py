"""The page behind `talaria ui`: its sign-in, its routes and its static files."""
