"""The one step that exists twice: moving discs without letting them overlap."""
