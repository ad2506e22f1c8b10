//! Values and the expression language.
