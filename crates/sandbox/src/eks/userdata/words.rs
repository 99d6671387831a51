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

/// What `$(...)` comes to, since no program runs.
const OUTPUT: &str = "simulated";
/// Far beyond any real script, and short of exhausting the stack or the memory.
const DEEPEST: usize = 50;
const LONGEST_WORD: usize = 1 << 20;
/// Files that an image may have, and that set nothing of interest.
const IMAGE_FILES: [&str; 5] = ["/etc/profile", "/etc/environment", "/etc/os-release", "/etc/sysconfig/", "/usr/"];

/// The files that scripts have written, by path. Only what came from a here-document has its text.
pub(super) type Disk = BTreeMap<String, String>;

pub(super) fn commands(script: &str, dialect: Dialect, disk: &mut Disk) -> Reading<Vec<Vec<String>>> {
    Lexer::new(script, dialect, &mut BTreeMap::new(), disk).commands()
}

struct Lexer<'a> {
    input: Peekable<Chars<'a>>,
    dialect: Dialect,
    variables: &'a mut BTreeMap<String, String>,
    disk: &'a mut Disk,
    /// The line that ends a here-document which starts on the next line, and whether it was quoted.
    heredoc: Option<(String, bool)>,
    /// The file that the current line writes to.
    output: Option<String>,
    /// How many `$(` are open.
    depth: usize,
}

impl<'a> Lexer<'a> {
    fn new(script: &'a str, dialect: Dialect, variables: &'a mut BTreeMap<String, String>, disk: &'a mut Disk) -> Self {
        Self { input: script.chars().peekable(), dialect, variables, disk, heredoc: None, output: None, depth: 0 }
    }

    fn commands(mut self) -> Reading<Vec<Vec<String>>> {
        let mut commands = Vec::new();
        while self.input.peek().is_some() {
            let command = self.command()?;
            match command.as_slice() {
                [] => {}
                [verb, path] if self.dialect == Dialect::Shell && (verb == "source" || verb == ".") => {
                    commands.extend(self.source(path)?);
                }
                _ if self.assign(&command) => {}
                // In `& $Script`, what looked like the target of an assignment is the program.
                [program, arguments @ ..] if self.dialect == Dialect::PowerShell && program.starts_with('$') => {
                    let program = Lexer::new(program, self.dialect, self.variables, self.disk).variable()?;
                    commands.push([&[program], arguments].concat());
                }
                _ => commands.push(command),
            }
        }
        Ok(commands)
    }

    /// The file is off the disk meanwhile, so one that sources itself is an error and not a loop.
    fn source(&mut self, path: &str) -> Reading<Vec<Vec<String>>> {
        let Some(script) = self.disk.remove(path) else {
            let in_image = IMAGE_FILES.iter().any(|known| path.starts_with(known));
            return if in_image { Ok(Vec::new()) } else { Err(format!("source: {path}: No such file or directory")) };
        };
        let commands = Lexer::new(&script, self.dialect, self.variables, self.disk).commands();
        self.disk.insert(path.to_owned(), script);
        commands
    }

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
                        self.end_line()?;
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
        let quoted = self.input.peek().is_some_and(|next| "'\"\\".contains(*next));
        match (operator.as_str(), self.word(false)?) {
            ("<<" | "<<-", Some(end)) => self.heredoc = Some((end, quoted)),
            (">" | ">>", Some(path)) => {
                let file = self.disk.entry(path.clone()).or_default();
                if operator == ">" {
                    file.clear();
                }
                self.output = Some(path);
            }
            _ => {}
        }
        Ok(())
    }

    /// Reads the here-document that follows, if there is one, into the file that the line wrote to.
    fn end_line(&mut self) -> Reading<()> {
        let (output, Some((end, quoted))) = (self.output.take(), self.heredoc.take()) else { return Ok(()) };
        let mut body = String::new();
        loop {
            let line = self.take_while(|c| c != '\n');
            if line.trim_start_matches('\t') == end || self.input.next().is_none() {
                break;
            }
            body += &(line + "\n");
        }
        let Some(path) = output else { return Ok(()) };
        let text = if quoted { body } else { Lexer::new(&body, self.dialect, self.variables, self.disk).expanded()? };
        self.disk.entry(path).or_default().push_str(&text);
        Ok(())
    }

    /// The text of a word that starts with a variable.
    fn variable(mut self) -> Reading<String> {
        let mut text = String::new();
        self.input.next();
        self.expansion(&mut text)?;
        Ok(text + &self.take_while(|_| true))
    }

    fn expanded(mut self) -> Reading<String> {
        let mut text = String::new();
        while let Some(next) = self.input.next() {
            match next {
                '$' => self.expansion(&mut text)?,
                '\\' => text.push(self.input.next_if(|c| "$`\\".contains(*c)).unwrap_or(next)),
                _ => text.push(next),
            }
        }
        Ok(text)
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

    /// A variable that no script has set expands to nothing.
    fn expansion(&mut self, word: &mut String) -> Reading<()> {
        if self.input.next_if_eq(&'(').is_some() {
            let outside = self.depth;
            self.depth += 1;
            while self.depth > outside {
                if self.depth > DEEPEST {
                    return Err(format!("the script nests more than {DEEPEST} substitutions"));
                }
                match self.input.next().ok_or("unexpected end of the script: $( is not closed")? {
                    '(' => self.depth += 1,
                    ')' => self.depth -= 1,
                    quote @ ('\'' | '"') => self.quotation(quote, &mut String::new())?,
                    _ => {}
                }
            }
            word.push_str(OUTPUT);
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
        if word.len() > LONGEST_WORD { Err("the script expands a word beyond 1 MiB".to_owned()) } else { Ok(()) }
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
