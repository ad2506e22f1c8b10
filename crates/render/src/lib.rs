//! Values and types as text, for every front end.
