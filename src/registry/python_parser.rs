//! Parses Python within limits, since walking or dropping a very deep tree overflows the stack.

use ruff_python_ast as ast;
use ruff_python_ast::token::TokenKind;
use ruff_python_parser::{Mode, Parsed, lexer, parse_module};

use crate::base::text::line_at;
use crate::base::{Error, Result};

/// CPython's own limit for brackets; blocks count towards it too.
const NESTING_LIMIT: usize = 200;
/// Each operator in a row is one more level of the syntax tree, which is walked recursively.
const OPERATOR_LIMIT: usize = 2_000;
/// Holds the deepest tree that the two limits allow.
pub const STACK_SIZE: usize = 64 << 20;
/// The stack also holds a tree of this depth.
const SAFE_DEPTH: usize = 32 << 10;

/// Only a very long file is lexed first, for the limits. Others are checked on the parser's tokens.
pub fn parse(path: &str, source: &str) -> Result<Parsed<ast::ModModule>> {
    let over = |limit| Error::invalid(format!("{path} is over the limit of {limit}"));
    if (source.len() <= SAFE_DEPTH || depth_bound(source) <= SAFE_DEPTH)
        && let Ok(parsed) = parse_module(source)
    {
        check_limits(parsed.tokens().iter().map(|token| token.kind())).map_err(over)?;
        return Ok(parsed);
    }
    let mut lexer = lexer::lex(source, Mode::Module);
    let tokens = std::iter::repeat_with(|| lexer.next_token());
    check_limits(tokens.take_while(|&kind| kind != TokenKind::EndOfFile)).map_err(over)?;
    parse_module(source).map_err(|cause| {
        let line = line_at(source, cause.location.start().to_usize());
        Error::invalid(format!("{path}:{line}: this is not valid Python: {}", cause.error))
    })
}

/// Counts words and punctuation marks, since each level of a tree takes at least one.
fn depth_bound(source: &str) -> usize {
    // With no branch in it, the compiler tests many bytes at once.
    let is_letter = |byte: u8| byte.is_ascii_alphabetic() | (byte == b'_');
    let starts_token = |(&before, &byte): (&u8, &u8)| {
        byte.is_ascii_graphic() & !byte.is_ascii_digit() & !(is_letter(byte) & is_letter(before))
    };
    let bytes = source.as_bytes();
    let pairs = bytes.iter().zip(bytes.get(1..).unwrap_or_default());
    1 + pairs.map(|pair| u32::from(starts_token(pair))).sum::<u32>() as usize
}

/// An open bracket, with the operator count before it and the highest count of its items.
struct Bracket {
    at_start: usize,
    deepest: usize,
}

fn check_limits(tokens: impl Iterator<Item = TokenKind>) -> std::result::Result<(), String> {
    let mut enclosing = Vec::new();
    let mut operators = 0;
    let mut lambdas = 0;
    let mut blocks = 0_usize;
    for token in tokens {
        match token {
            TokenKind::Lpar | TokenKind::Lsqb | TokenKind::Lbrace => {
                operators += 1;
                enclosing.push(Bracket { at_start: operators, deepest: operators });
            }
            // What follows a bracket is built on top of the deepest item in it.
            TokenKind::Rpar | TokenKind::Rsqb | TokenKind::Rbrace => {
                operators = enclosing.pop().map_or(0, |bracket| bracket.deepest.max(operators))
            }
            TokenKind::Comma => {
                operators = enclosing.last_mut().map_or(0, |bracket| {
                    bracket.deepest = bracket.deepest.max(operators);
                    bracket.at_start
                })
            }
            TokenKind::Newline | TokenKind::Semi if enclosing.is_empty() => {
                operators = 0;
                lambdas = 0;
            }
            // Lambdas are counted apart, since a comma among their parameters doesn't end them.
            TokenKind::Lambda => lambdas += 1,
            TokenKind::Indent => blocks += 1,
            TokenKind::Dedent => blocks = blocks.saturating_sub(1),
            kind if kind.is_operator() || kind.is_keyword() => operators += 1,
            _ => {}
        }
        if enclosing.len() + blocks > NESTING_LIMIT {
            return Err(format!("{NESTING_LIMIT} levels of nesting"));
        }
        if operators + lambdas > OPERATOR_LIMIT {
            return Err(format!("{OPERATOR_LIMIT} operators in one expression"));
        }
    }
    Ok(())
}
