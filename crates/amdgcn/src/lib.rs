//! AMD's CDNA instruction set: decoder, disassembler and interpreter.
