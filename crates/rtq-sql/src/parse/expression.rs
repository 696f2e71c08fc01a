//! Spark's operators and predicates, from the loosest binding to the tightest.

use std::cell::Cell;

use recursive::recursive;
use sqlparser::ast::{self, BinaryOperator, Expr, Ident, UnaryOperator};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Span, Token};

use super::syntax::{balanced, binary, call, negated_if, string, value};
use super::{syntax_error, too_deep};
use crate::limits::MAX_NESTING;
use crate::{Position, Result, SqlError};

pub(super) struct Grammar<'p, 'd> {
    pub parser: &'p mut Parser<'d>,
    pub nesting: &'p Nesting,
}

/// Shared by all the expressions of a query, as one may hold a subquery that holds another.
#[derive(Debug, Default)]
pub(super) struct Nesting {
    /// How deep the node being read is.
    depth: Cell<usize>,
    /// How deep the tree that is being built reaches.
    deepest: Cell<usize>,
}

impl From<ParserError> for SqlError {
    fn from(error: ParserError) -> Self {
        syntax_error(error)
    }
}

pub(super) fn is_word(token: &Token, word: &str) -> bool {
    matches!(token, Token::Word(found) if found.quote_style.is_none() && found.value.eq_ignore_ascii_case(word))
}

/// Reading tokens.
impl Grammar<'_, '_> {
    pub fn peek(&self, ahead: usize) -> &Token {
        &self.parser.token_at(self.parser.index() + ahead).token
    }

    pub fn span(&self) -> Span {
        self.parser.peek_token_ref().span
    }

    pub fn at(&self, ahead: usize, word: &str) -> bool {
        is_word(self.peek(ahead), word)
    }

    pub fn skip(&mut self, tokens: usize) {
        (0..tokens).for_each(|_| self.parser.advance_token());
    }

    /// Takes these words, which are separated by spaces, if they all come next.
    pub fn eat(&mut self, words: &str) -> bool {
        let found = words
            .split(' ')
            .enumerate()
            .all(|(ahead, word)| self.at(ahead, word));
        if found {
            self.skip(words.split(' ').count());
        }
        found
    }

    pub fn eat_token(&mut self, token: Token) -> bool {
        self.parser.consume_token(&token)
    }

    pub fn expect(&mut self, words: &str) -> Result<()> {
        if self.eat(words) {
            Ok(())
        } else {
            self.expected(words)
        }
    }

    pub fn expect_token(&mut self, token: Token) -> Result<()> {
        Ok(self.parser.expect_token(&token).map(drop)?)
    }

    pub fn expected<T>(&self, what: &str) -> Result<T> {
        Ok(self
            .parser
            .expected_ref(what, self.parser.peek_token_ref())?)
    }

    pub fn identifier(&mut self) -> Result<Ident> {
        match self.peek(0) {
            Token::Word(_) => Ok(self.parser.parse_identifier()?),
            _ => self.expected("a name"),
        }
    }

    /// At least one item, with commas between, and the closing bracket.
    pub fn list<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat_token(Token::Comma) {
            items.push(item(self)?);
        }
        self.expect_token(Token::RParen)?;
        Ok(items)
    }

    /// Reads a node's child. Trees are dropped and copied by recursion, so their height is limited.
    #[recursive]
    pub fn child(&mut self, rule: &dyn Fn(&mut Self) -> Result<Expr>) -> Result<Expr> {
        let Nesting { depth, deepest } = self.nesting;
        let (parent, outer) = (depth.get(), deepest.replace(depth.get()));
        depth.set(parent + 1);
        let child = self.wrap().and_then(|()| rule(self));
        depth.set(parent);
        deepest.set(deepest.get().max(outer));
        child
    }

    /// Notes that what was read so far becomes the child of a new node.
    pub fn wrap(&mut self) -> Result<()> {
        self.nesting.deepest.update(|deepest| deepest + 1);
        if self.nesting.deepest.get() > MAX_NESTING {
            return Err(too_deep().at(Position::of(self.span())));
        }
        Ok(())
    }
}

impl Grammar<'_, '_> {
    pub fn expression(&mut self) -> Result<Expr> {
        self.child(&|this| {
            this.chain("OR", BinaryOperator::Or, |this| {
                this.chain("AND", BinaryOperator::And, Self::negation)
            })
        })
    }

    fn chain(
        &mut self,
        word: &str,
        op: BinaryOperator,
        operand: fn(&mut Self) -> Result<Expr>,
    ) -> Result<Expr> {
        let mut operands = vec![operand(self)?];
        while self.eat(word) {
            operands.push(self.child(&operand)?);
        }
        (0..operands.len().ilog2()).try_for_each(|_| self.wrap())?;
        Ok(balanced(operands, &op))
    }

    fn eat_not(&mut self) -> bool {
        self.eat("NOT") || self.eat_token(Token::ExclamationMark)
    }

    fn negation(&mut self) -> Result<Expr> {
        if self.eat_not() {
            return Ok(negated_if(true, self.child(&Self::negation)?));
        }
        let tested = self.operators(0)?;
        self.predicate(tested)
    }

    /// An expression with no predicate, NOT, AND or OR outside brackets.
    pub fn operand(&mut self) -> Result<Expr> {
        self.child(&|this| this.operators(0))
    }

    fn predicate(&mut self, tested: Expr) -> Result<Expr> {
        let span = self.span();
        if self.eat("IS") {
            self.wrap()?;
            return self.is(tested, span);
        }
        let negated = self.at(0, "NOT") || *self.peek(0) == Token::ExclamationMark;
        let words = ["between", "in", "like", "ilike", "rlike", "regexp"];
        let Some(word) = words.into_iter().find(|word| self.at(negated.into(), word)) else {
            return Ok(tested);
        };
        self.skip(1 + usize::from(negated));
        self.wrap()?;
        let predicate = match word {
            "in" => return self.is_in(tested, negated),
            "between" => {
                let low = self.operand()?;
                self.expect("AND")?;
                call(word, span, vec![tested, low, self.operand()?])
            }
            "rlike" | "regexp" => call("rlike", span, vec![tested, self.operand()?]),
            _ if *self.peek(1) == Token::LParen
                && ["ALL", "ANY", "SOME"].iter().any(|word| self.at(0, word)) =>
            {
                let quantifier = if self.at(0, "ALL") { "all" } else { "any" };
                let name = format!("{}{word} {quantifier}", if negated { "not " } else { "" });
                self.skip(2);
                return Ok(call(
                    &name,
                    span,
                    std::iter::once(tested)
                        .chain(self.list(Self::expression)?)
                        .collect(),
                ));
            }
            _ => {
                let mut args = vec![tested, self.operand()?];
                if self.eat("ESCAPE") {
                    args.push(string(self.string()?, span));
                }
                call(word, span, args)
            }
        };
        Ok(negated_if(negated, predicate))
    }

    fn is(&mut self, tested: Expr, span: Span) -> Result<Expr> {
        let negated = self.eat_not();
        if self.eat("NULL") {
            return Ok(call(
                if negated { "isnotnull" } else { "isnull" },
                span,
                vec![tested],
            ));
        }
        if self.eat("UNKNOWN") {
            return Ok(negated_if(negated, call("is unknown", span, vec![tested])));
        }
        let (other, negated) = match [true, false]
            .into_iter()
            .find(|truth| self.eat(&truth.to_string()))
        {
            Some(truth) => (value(ast::Value::Boolean(truth), span), negated),
            None if self.eat("DISTINCT FROM") => (self.operand()?, !negated),
            None => return self.expected("NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM"),
        };
        Ok(negated_if(
            negated,
            binary(tested, BinaryOperator::Spaceship, other),
        ))
    }

    fn is_in(&mut self, tested: Expr, negated: bool) -> Result<Expr> {
        self.expect_token(Token::LParen)?;
        let target = match self.subquery()? {
            Some(query) => ast::InTarget::Subquery(query),
            None => ast::InTarget::List(self.list(Self::expression)?),
        };
        Ok(Expr::In {
            expr: Box::new(tested),
            target,
            negated,
            global: false,
        })
    }

    /// The query that follows an opening bracket, if one does, and the closing bracket.
    pub fn subquery(&mut self) -> Result<Option<Box<ast::Query>>> {
        let is_with = self.at(0, "WITH") && matches!(self.peek(1), Token::Word(_));
        if !is_with && !self.at(0, "SELECT") {
            return Ok(None);
        }
        let query = self.parser.parse_query()?;
        self.expect_token(Token::RParen)?;
        Ok(Some(query))
    }

    /// Reads operands joined by the operators that bind more tightly than `loosest`.
    fn operators(&mut self, loosest: u8) -> Result<Expr> {
        let mut left = self.signed()?;
        while let Some((level, op)) = self.operator().filter(|(level, _)| *level > loosest) {
            let span = self.span();
            self.skip(1);
            self.wrap()?;
            let right = self.child(&|this| this.operators(level))?;
            left = match op {
                BinaryOperator::StringConcat => call("concat", span, vec![left, right]),
                op => binary(left, op, right),
            };
        }
        Ok(left)
    }

    fn operator(&self) -> Option<(u8, BinaryOperator)> {
        Some(match self.peek(0) {
            Token::Eq | Token::DoubleEq => (1, BinaryOperator::Eq),
            Token::Neq => (1, BinaryOperator::NotEq),
            Token::Spaceship => (1, BinaryOperator::Spaceship),
            Token::Lt => (1, BinaryOperator::Lt),
            Token::LtEq => (1, BinaryOperator::LtEq),
            Token::Gt => (1, BinaryOperator::Gt),
            Token::GtEq => (1, BinaryOperator::GtEq),
            Token::Pipe => (2, BinaryOperator::BitwiseOr),
            Token::Caret => (3, BinaryOperator::BitwiseXor),
            Token::Ampersand => (4, BinaryOperator::BitwiseAnd),
            shift @ (Token::ShiftLeft | Token::ShiftRight | Token::CustomBinaryOperator(_)) => {
                (5, BinaryOperator::Custom(shift.to_string()))
            }
            Token::Plus => (6, BinaryOperator::Plus),
            Token::Minus => (6, BinaryOperator::Minus),
            Token::StringConcat => (6, BinaryOperator::StringConcat),
            Token::Mul => (7, BinaryOperator::Multiply),
            Token::Div => (7, BinaryOperator::Divide),
            Token::Mod => (7, BinaryOperator::Modulo),
            word if is_word(word, "DIV") => (7, BinaryOperator::MyIntegerDivide),
            _ => return None,
        })
    }

    fn signed(&mut self) -> Result<Expr> {
        let op = match (self.peek(0), self.peek(1)) {
            // The sign is part of a number, or the least INT could not be written.
            (Token::Minus, Token::Number(..)) => return self.postfix(),
            (Token::Minus, _) => UnaryOperator::Minus,
            (Token::Plus, _) => UnaryOperator::Plus,
            (Token::Tilde, _) => UnaryOperator::BitwiseNot,
            _ => return self.postfix(),
        };
        self.skip(1);
        Ok(Expr::UnaryOp {
            op,
            expr: Box::new(self.child(&Self::signed)?),
        })
    }
}
