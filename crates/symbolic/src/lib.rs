//! Gives plain arithmetic a twin that works on `lanedb_jit::Symbol`s, and so generates code instead of computing.
//!
//! Most of Rust's operators can be overloaded, but not literals, comparisons, `as` or `if`. The twin has calls in their
//! place. It evaluates both sides of an `if`, so the code must have no side effects. Loops and `match` are refused.

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;
use quote::{ToTokens, quote};
use syn::{BinOp, Block, Error, Expr, ExprClosure, FnArg, Ident, ItemFn, Pat, Path, Result, ReturnType, Stmt, Type};

/// Keeps the function `name`, and adds its twin as `name::symbolic`, which is what other twins call.
#[proc_macro_attribute]
pub fn symbolic(_: TokenStream, function: TokenStream) -> TokenStream {
    let function = syn::parse_macro_input!(function as ItemFn);
    let twin = Twin::default().function(&function).unwrap_or_else(Error::into_compile_error);
    quote!(#function #twin).into()
}

/// The twin of a closure whose parameters have types.
#[proc_macro]
pub fn symbolic_closure(closure: TokenStream) -> TokenStream {
    let closure = syn::parse_macro_input!(closure as ExprClosure);
    let twin = Twin::default().closure(&closure).unwrap_or_else(Error::into_compile_error);
    quote!({
        #[allow(unused_imports)]
        use ::lanedb_jit::Compare as _;
        #[allow(unused_parens, unused_braces)]
        #twin
    })
    .into()
}

#[derive(Default)]
struct Twin {
    /// Local variables that hold closures, which are called as they are.
    closures: Vec<Ident>,
}

impl Twin {
    fn function(&mut self, ItemFn { vis, sig, block, .. }: &ItemFn) -> Result<Tokens> {
        let parameter = |input: &FnArg| match input {
            FnArg::Typed(typed) => pattern(&Pat::Type(typed.clone())),
            FnArg::Receiver(_) => Err(Error::new_spanned(input, "a method can't have a twin")),
        };
        let parameters = sig.inputs.iter().map(parameter).collect::<Result<Vec<_>>>()?;
        let (name, generics, output, body) = (&sig.ident, &sig.generics, output(&sig.output)?, self.block(block)?);
        let numbers = generics.type_params().map(|parameter| &parameter.ident);
        Ok(quote! {
            #[allow(unused_imports, unused_parens, unused_braces, clippy::multiple_bound_locations)]
            #vis mod #name {
                use super::*;
                use ::lanedb_jit::Compare as _;

                pub fn symbolic #generics(#(#parameters),*) #output where #(#numbers: ::lanedb_jit::Number),* #body
            }
        })
    }

    fn closure(&mut self, closure: &ExprClosure) -> Result<Tokens> {
        let parameters = closure.inputs.iter().map(pattern).collect::<Result<Vec<_>>>()?;
        let (output, body) = (output(&closure.output)?, self.expression(&closure.body)?);
        Ok(quote!(|#(#parameters),*| #output { #body }))
    }

    fn block(&mut self, block: &Block) -> Result<Tokens> {
        let statements = block.stmts.iter().map(|statement| self.statement(statement)).collect::<Result<Vec<_>>>()?;
        Ok(quote!({ #(#statements)* }))
    }

    fn statement(&mut self, statement: &Stmt) -> Result<Tokens> {
        match statement {
            Stmt::Local(syn::Local { pat, init: Some(init), .. }) => {
                if let (Pat::Ident(name), Expr::Closure(_)) = (pat, &*init.expr) {
                    self.closures.push(name.ident.clone());
                }
                let (pattern, value) = (pattern(pat)?, self.expression(&init.expr)?);
                Ok(quote!(let #pattern = #value;))
            }
            Stmt::Expr(value, None) => self.expression(value),
            _ => Err(Error::new_spanned(statement, "a twin has only `let` statements and a result")),
        }
    }

    fn expressions<'a>(&mut self, all: impl IntoIterator<Item = &'a Expr>) -> Result<Vec<Tokens>> {
        all.into_iter().map(|expression| self.expression(expression)).collect()
    }

    fn expression(&mut self, expression: &Expr) -> Result<Tokens> {
        Ok(match expression {
            Expr::Path(path) if !is_constant(&path.path) => path.to_token_stream(),
            Expr::Path(_) | Expr::Lit(_) => quote!(::lanedb_jit::Symbol::constant(#expression)),
            Expr::Group(group) => self.expression(&group.expr)?,
            Expr::Paren(inner) => self.expression(&inner.expr)?,
            Expr::Block(block) => self.block(&block.block)?,
            Expr::Closure(closure) => self.closure(closure)?,
            Expr::Reference(reference) => {
                let value = self.expression(&reference.expr)?;
                quote!(&#value)
            }
            Expr::Unary(syn::ExprUnary { op, expr, .. }) => {
                let value = self.expression(expr)?;
                quote!((#op #value))
            }
            Expr::Binary(binary) => {
                operation(&binary.op, self.expression(&binary.left)?, self.expression(&binary.right)?)
            }
            Expr::Cast(syn::ExprCast { expr, ty, .. }) => {
                let value = self.expression(expr)?;
                quote!(#value.cast::<#ty>())
            }
            Expr::If(syn::ExprIf { cond, then_branch, else_branch: Some((_, otherwise)), .. }) => {
                let (condition, then) = (self.expression(cond)?, self.block(then_branch)?);
                let otherwise = self.expression(otherwise)?;
                quote!(#condition.select(#then, #otherwise))
            }
            Expr::Call(call) => {
                let (function, arguments) = (self.callee(&call.func)?, self.expressions(&call.args)?);
                quote!(#function(#(#arguments),*))
            }
            Expr::MethodCall(syn::ExprMethodCall { receiver, method, args, .. }) => {
                let (receiver, arguments) = (self.expression(receiver)?, self.expressions(args)?);
                quote!(#receiver.#method(#(#arguments),*))
            }
            Expr::Field(syn::ExprField { base, member, .. }) => {
                let base = self.expression(base)?;
                quote!(#base.#member)
            }
            Expr::Tuple(tuple) => {
                let parts = self.expressions(&tuple.elems)?;
                quote!((#(#parts,)*))
            }
            Expr::Struct(syn::ExprStruct { path, fields, .. }) => {
                let values = self.expressions(fields.iter().map(|field| &field.expr))?;
                let members = fields.iter().map(|field| &field.member);
                quote!((#path { #(#members: #values),* }))
            }
            _ => return Err(Error::new_spanned(expression, "this kind of expression has no twin")),
        })
    }

    /// `name` becomes `name::symbolic`, and `Type::name` the function of that type's symbol.
    fn callee(&self, function: &Expr) -> Result<Tokens> {
        let Expr::Path(path) = function else { return Err(Error::new_spanned(function, "expected a function's name")) };
        Ok(match path.path.segments.iter().collect::<Vec<_>>()[..] {
            [name] if self.closures.contains(&name.ident) => name.to_token_stream(),
            [syn::PathSegment { ident, arguments }] => quote!(#ident::symbolic #arguments),
            [number, name] => quote!(::lanedb_jit::Symbol::<#number>::#name),
            _ => return Err(Error::new_spanned(path, "import this function")),
        })
    }
}

fn operation(operator: &BinOp, left: Tokens, right: Tokens) -> Tokens {
    let comparison = match operator {
        BinOp::And(_) => return quote!((#left & #right)),
        BinOp::Or(_) => return quote!((#left | #right)),
        BinOp::Eq(_) => quote!(eq),
        BinOp::Ne(_) => quote!(ne),
        BinOp::Lt(_) => quote!(lt),
        BinOp::Le(_) => quote!(le),
        BinOp::Gt(_) => quote!(gt),
        BinOp::Ge(_) => quote!(ge),
        _ => return quote!((#left #operator #right)),
    };
    quote!(::lanedb_jit::Compare::#comparison(#left, &#right))
}

fn is_constant(path: &Path) -> bool {
    path.segments.last().is_some_and(|last| !last.ident.to_string().contains(char::is_lowercase))
}

fn pattern(pattern: &Pat) -> Result<Tokens> {
    let Pat::Type(syn::PatType { pat, ty, .. }) = pattern else { return Ok(pattern.to_token_stream()) };
    twin_type(ty).map(|twin| quote!(#pat: #twin))
}

fn output(output: &ReturnType) -> Result<Tokens> {
    let ReturnType::Type(_, result) = output else { return Ok(Tokens::new()) };
    twin_type(result).map(|twin| quote!(-> #twin))
}

/// A primitive or a type parameter becomes its symbol. A struct must be generic over the type of its 32-bit fields.
fn twin_type(original: &Type) -> Result<Tokens> {
    match original {
        Type::Group(group) => twin_type(&group.elem),
        Type::Tuple(tuple) => {
            let parts = tuple.elems.iter().map(twin_type).collect::<Result<Vec<_>>>()?;
            Ok(quote!((#(#parts,)*)))
        }
        Type::Path(path) => {
            let name = path.to_token_stream().to_string();
            let is_struct = name.len() > 1 && name.starts_with(char::is_uppercase);
            Ok(if is_struct { quote!(#path<::lanedb_jit::Symbol<u32>>) } else { quote!(::lanedb_jit::Symbol<#path>) })
        }
        _ => Err(Error::new_spanned(original, "this kind of type has no twin")),
    }
}
