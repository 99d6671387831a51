//! Splits a shell or PowerShell script into commands and words. It expands plain variables and runs nothing.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::str::Chars;

use super::Reading;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Shell,
    PowerShell,
}

pub(super) fn commands(script: &str, dialect: Dialect) -> Reading<Vec<Vec<String>>> {
    let mut lexer = Lexer { input: script.chars().peekable(), dialect, variables: BTreeMap::new(), heredoc: None };
    let mut commands = Vec::new();
    while lexer.input.peek().is_some() {
        let command = lexer.command()?;
        if !command.is_empty() && !lexer.assign(&command) {
            commands.push(command);
        }
    }
    Ok(commands)
}

struct Lexer<'a> {
    input: Peekable<Chars<'a>>,
    dialect: Dialect,
    variables: BTreeMap<String, String>,
    /// The line that ends a here-document which starts on the next line.
    heredoc: Option<String>,
}

impl Lexer<'_> {
    fn escape(&self) -> char {
        if self.dialect == Dialect::Shell { '\\' } else { '`' }
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> String {
        std::iter::from_fn(|| self.input.next_if(|next| wanted(*next))).collect()
    }

    fn command(&mut self) -> Reading<Vec<String>> {
        let mut words = Vec::new();
        while let Some(&next) = self.input.peek() {
            match next {
                '\n' | ';' | '&' | '|' => {
                    self.input.next();
                    if next == '\n' {
                        self.skip_heredoc();
                    }
                    break;
                }
                '#' => drop(self.take_while(|c| c != '\n')),
                '<' | '>' => self.redirection()?,
                _ if next.is_whitespace() => drop(self.input.next()),
                _ => words.extend(self.word(words.is_empty())?),
            }
        }
        Ok(words)
    }

    fn redirection(&mut self) -> Reading<()> {
        let operator = self.take_while(|c| "<>&-".contains(c));
        self.take_while(|c| c == ' ');
        let target = self.word(false)?;
        if operator == "<<" || operator == "<<-" {
            self.heredoc = target;
        }
        Ok(())
    }

    fn skip_heredoc(&mut self) {
        let Some(end) = self.heredoc.take() else { return };
        while self.take_while(|c| c != '\n').trim_start_matches('\t') != end && self.input.next().is_some() {}
    }

    /// `None` for what is no word: a continued line, or the number before a redirection.
    fn word(&mut self, first: bool) -> Reading<Option<String>> {
        let mut word = String::new();
        let mut quoted = false;
        let assignable = first && self.dialect == Dialect::PowerShell;
        while let Some(next) = self.input.next_if(|c| !c.is_whitespace() && !";&|<>".contains(*c)) {
            quoted |= next == '\'' || next == '"';
            match next {
                '\'' | '"' => self.quotation(next, &mut word)?,
                '$' if !assignable || word.contains('=') => self.expansion(&mut word)?,
                _ if next == self.escape() => {
                    self.input.next_if_eq(&'\r');
                    word.extend(self.input.next().filter(|c| *c != '\n'));
                }
                _ => word.push(next),
            }
        }
        let descriptor = self.input.peek() == Some(&'>') && word.len() == 1;
        Ok((quoted || !(word.is_empty() || descriptor)).then_some(word))
    }

    fn quotation(&mut self, quote: char, word: &mut String) -> Reading<()> {
        let powershell = self.dialect == Dialect::PowerShell;
        loop {
            match self.input.next().ok_or_else(|| format!("unexpected end of the script: {quote} is not closed"))? {
                next if next == quote && !(powershell && self.input.next_if_eq(&quote).is_some()) => return Ok(()),
                '$' if quote == '"' => self.expansion(word)?,
                next if quote == '"' && next == self.escape() => {
                    match self.input.next_if(|c| powershell || "$`\"\\\n".contains(*c)) {
                        Some('\n') => {}
                        escaped => word.push(escaped.unwrap_or(next)),
                    }
                }
                next => word.push(next),
            }
        }
    }

    /// What would need a program or the environment expands to nothing.
    fn expansion(&mut self, word: &mut String) -> Reading<()> {
        if self.input.next_if_eq(&'(').is_some() {
            let mut depth = 1;
            while depth > 0 {
                match self.input.next().ok_or("unexpected end of the script: $( is not closed")? {
                    '(' => depth += 1,
                    ')' => depth -= 1,
                    quote @ ('\'' | '"') => self.quotation(quote, &mut String::new())?,
                    _ => {}
                }
            }
            return Ok(());
        }
        let powershell = self.dialect == Dialect::PowerShell;
        let name = if self.input.next_if_eq(&'{').is_some() {
            let name = self.take_while(|c| c != '}');
            self.input.next();
            name
        } else {
            self.take_while(|c| c.is_ascii_alphanumeric() || c == '_' || (powershell && c == ':'))
        };
        let (name, default) = name.split_once(":-").unwrap_or((&name, if name.is_empty() { "$" } else { "" }));
        word.push_str(self.variables.get(&self.fold(name)).map_or(default, String::as_str));
        Ok(())
    }

    fn fold(&self, name: &str) -> String {
        if self.dialect == Dialect::PowerShell { name.to_lowercase() } else { name.to_owned() }
    }

    /// Records `NAME=value`, `export NAME=value` and `[string]$Name = value`.
    fn assign(&mut self, command: &[String]) -> bool {
        let assignment = match (self.dialect, command) {
            (Dialect::PowerShell, [name, equals, value]) if equals == "=" => Some((name.as_str(), value.as_str())),
            (Dialect::Shell, [keyword, word]) if keyword == "export" || keyword == "readonly" => word.split_once('='),
            (_, [word]) => word.split_once('='),
            _ => None,
        };
        let Some((name, value)) = assignment else { return false };
        self.variables.insert(self.fold(name.rsplit('$').next().unwrap_or(name)), value.to_owned());
        true
    }
}
