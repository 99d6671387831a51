//! The arithmetic of `maxPodsExpression`: integers, variables, `+ - * /`, `<`, `>`, `?:` and brackets.

/// `None` for anything else, where nodeadm too falls back to its own figure.
pub(super) fn evaluate(text: &str, variables: &[(&str, u32)]) -> Option<u32> {
    let mut parser = Parser { rest: text, variables };
    let value = parser.choice().filter(|_| text.len() < 500 && parser.rest.trim().is_empty())?;
    u32::try_from(value).ok().filter(|pods| *pods > 0)
}

type Operator = (char, fn(i64, i64) -> Option<i64>);

/// Loosest first.
const LEVELS: [[Operator; 2]; 3] = [
    [('<', |a, b| Some((a < b).into())), ('>', |a, b| Some((a > b).into()))],
    [('+', i64::checked_add), ('-', i64::checked_sub)],
    [('*', i64::checked_mul), ('/', i64::checked_div)],
];

struct Parser<'a> {
    rest: &'a str,
    variables: &'a [(&'a str, u32)],
}

impl Parser<'_> {
    fn eat(&mut self, symbol: char) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn choice(&mut self) -> Option<i64> {
        // The bound on length bounds the recursion.
        let condition = (self.rest.len() < 500).then(|| self.chain(&LEVELS))??;
        if !self.eat('?') {
            return Some(condition);
        }
        let then = self.choice()?;
        let otherwise = self.eat(':').then(|| self.choice())??;
        Some(if condition == 0 { otherwise } else { then })
    }

    fn chain(&mut self, levels: &[[Operator; 2]]) -> Option<i64> {
        let Some((operators, tighter)) = levels.split_first() else { return self.atom() };
        let mut value = self.chain(tighter)?;
        while let Some((_, apply)) = operators.iter().find(|(symbol, _)| self.eat(*symbol)) {
            value = apply(value, self.chain(tighter)?)?;
        }
        Some(value)
    }

    fn atom(&mut self) -> Option<i64> {
        if self.eat('(') {
            return self.choice().filter(|_| self.eat(')'));
        }
        let text = self.rest.trim_start();
        let (word, rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
        self.rest = rest;
        let variable = self.variables.iter().find(|(name, _)| *name == word);
        variable.map(|(_, value)| i64::from(*value)).or_else(|| word.parse().ok())
    }
}
