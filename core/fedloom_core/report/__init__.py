"""Pages for people: typed exhibits, and the templates that draw them with no scripts."""
