//! The process in which `job_submit.lua` runs. Whatever the script does, the controller can kill it.

use bstr::{BString, ByteSlice};
use mlua::{FromLua, Function, Lua, MultiValue, Table};
use nix::unistd::alarm;
use sluice_model::TimeLimit;
use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::rc::Rc;

use super::script::TIME_LIMIT;
use super::value::{self, Fields, Order, Outcome, Report, Value};
use super::{constants, description};

pub const INTERPRETER_NAME: &str = "sluice-job-submit";
pub(super) const MEMORY_LIMIT_MIB: usize = 256;
const MAX_MESSAGE_BYTES: usize = 16 << 10;
const MAX_LOG_LINES: usize = 1000;

/// Serves the controller on the other end of standard input.
pub fn interpret() -> ExitCode {
    match take_connection().map_err(mlua::Error::from).and_then(serve) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{INTERPRETER_NAME}: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Neither the script nor a program that it starts may read from it.
fn take_connection() -> io::Result<UnixStream> {
    let connection = io::stdin().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    Ok(connection.into())
}

struct Host {
    connection: UnixStream,
    /// Both are of the present call.
    told: String,
    log_lines: usize,
}

impl Host {
    fn send(&mut self, report: &Report) -> io::Result<()> {
        self.connection.write_all(&value::frame(report)?)
    }

    fn receive(&mut self) -> io::Result<Order> {
        let mut length = [0; 4];
        self.connection.read_exact(&mut length)?;
        let mut body = vec![0; u32::from_be_bytes(length) as usize];
        self.connection.read_exact(&mut body)?;
        rmp_serde::from_slice(&body).map_err(io::Error::other)
    }
}

fn serve(connection: UnixStream) -> mlua::Result<()> {
    let host = Rc::new(RefCell::new(Host { connection, told: String::new(), log_lines: 0 }));
    let lua = Lua::new();
    lua.set_memory_limit(MEMORY_LIMIT_MIB << 20)?;
    lua.globals().set("slurm", to_lua(&lua, &constants::all())?)?;
    let forget: Function = lua.load(include_str!("prelude.lua")).set_name("=slurm").call(services(&lua, &host)?)?;
    loop {
        let Ok(order) = host.borrow_mut().receive() else { return Ok(()) };
        // For a script that spins on after the controller has died.
        alarm::set(2 * TIME_LIMIT.as_secs() as u32);
        let mut outcome = Outcome::default();
        let result = match order {
            Order::Load { name, source, cluster } => load(&lua, &name, &source, cluster),
            Order::Call { function, description, rest } => call(&lua, &function, &description, &rest, &mut outcome),
            Order::Found(_) => continue,
        };
        outcome.out_of_memory = result.as_ref().is_err_and(is_out_of_memory);
        outcome.error = result.err().map(|error| clipped(error.to_string().as_bytes()));
        forget.call::<()>(())?;
        alarm::cancel();
        let mut host = host.borrow_mut();
        outcome.messages = std::mem::take(&mut host.told).lines().map(String::from).collect();
        host.log_lines = 0;
        host.send(&Report::Done(outcome))?;
    }
}

fn is_out_of_memory(error: &mlua::Error) -> bool {
    match error {
        mlua::Error::CallbackError { cause, .. } => is_out_of_memory(cause),
        other => matches!(other, mlua::Error::MemoryError(_)),
    }
}

fn clipped(text: &[u8]) -> String {
    text[..text.len().min(MAX_MESSAGE_BYTES)].to_str_lossy().into()
}

/// What the prelude builds the `slurm` table's functions from.
fn services(lua: &Lua, host: &Rc<RefCell<Host>>) -> mlua::Result<Table> {
    let [for_say, for_log, for_fetch] = [(); 3].map(|()| host.clone());
    let say = move |_: &Lua, text: mlua::String| {
        let told = &mut for_say.borrow_mut().told;
        if told.len() < MAX_MESSAGE_BYTES {
            told.extend([&clipped(&text.as_bytes()), "\n"]);
        }
        Ok(())
    };
    let log = move |_: &Lua, (level, text): (u8, mlua::String)| {
        let mut host = for_log.borrow_mut();
        host.log_lines += 1;
        if host.log_lines <= MAX_LOG_LINES {
            host.send(&Report::Log(level, clipped(&text.as_bytes())))?;
        }
        Ok(())
    };
    let fetch = move |lua: &Lua, what: String| {
        for_fetch.borrow_mut().send(&Report::Wants(what))?;
        let answer = for_fetch.borrow_mut().receive()?;
        if let Order::Found(found) = answer { to_lua(lua, &found) } else { Ok(mlua::Nil) }
    };
    let minutes = |lua: &Lua, text: String| to_lua(lua, &description::minutes(text.parse::<TimeLimit>().ok()));
    lua.create_table_from([
        ("say", lua.create_function(say)?),
        ("log", lua.create_function(log)?),
        ("fetch", lua.create_function(fetch)?),
        ("minutes", lua.create_function(minutes)?),
    ])
}

fn load(lua: &Lua, name: &str, source: &[u8], cluster: String) -> mlua::Result<()> {
    lua.globals().get::<Table>("slurm")?.set("CLUSTER_NAME", cluster)?;
    let source = source.strip_prefix(b"\xef\xbb\xbf").unwrap_or(source);
    // A `#!` line becomes a comment, so that the lines keep their numbers.
    let source = [if source.starts_with(b"#") { &b"-- "[..] } else { b"" }, source].concat();
    lua.load(source).set_name(format!("@{name}")).exec()?;
    for function in [super::SUBMIT, super::MODIFY] {
        if lua.globals().get::<Function>(function).is_err() {
            return Err(mlua::Error::external(format!("{name} does not define {function}")));
        }
    }
    Ok(())
}

/// What the script changed before an error counts too.
fn call(lua: &Lua, function: &str, before: &Fields, rest: &[Value], outcome: &mut Outcome) -> mlua::Result<()> {
    let description = to_table(lua, before)?;
    let mut arguments = rest.iter().map(|value| to_lua(lua, value)).collect::<mlua::Result<MultiValue>>()?;
    arguments.push_front(mlua::Value::Table(description.clone()));
    let returned = lua.globals().get::<Function>(function)?.call::<mlua::Value>(arguments);
    let mut after = from_table(&description, true)?;
    for (name, old) in before {
        let new = after.remove(name).unwrap_or(Value::Nil);
        if new != *old && !matches!(old, Value::List(_)) {
            outcome.changed.insert(name.clone(), new);
        }
    }
    outcome.changed.append(&mut after);
    let not_a_number = |_| mlua::Error::external(format!("{function} returned no number"));
    outcome.code = i64::from_lua(returned?, lua).map_err(not_a_number)?;
    Ok(())
}

fn to_table(lua: &Lua, fields: &Fields) -> mlua::Result<Table> {
    let table = lua.create_table()?;
    for (name, value) in fields.iter().filter(|(_, value)| **value != Value::Nil) {
        table.raw_set(lua.create_string(name)?, to_lua(lua, value)?)?;
    }
    Ok(table)
}

fn to_lua(lua: &Lua, value: &Value) -> mlua::Result<mlua::Value> {
    Ok(match value {
        Value::Nil => mlua::Nil,
        Value::Flag(flag) => mlua::Value::Boolean(*flag),
        Value::Whole(number) => mlua::Value::Integer(*number),
        Value::Real(number) => mlua::Value::Number(*number),
        Value::Text(text) => mlua::Value::String(lua.create_string(text)?),
        Value::Table(fields) => mlua::Value::Table(to_table(lua, fields)?),
        Value::List(items) => {
            let items = items.iter().map(|item| to_lua(lua, item)).collect::<mlua::Result<Vec<_>>>()?;
            mlua::Value::Table(lua.create_table_from(items.into_iter().enumerate())?)
        }
    })
}

/// Tables are followed one level down, since a script can make them circular.
fn from_table(table: &Table, descend: bool) -> mlua::Result<Fields> {
    let mut fields = Fields::new();
    for pair in table.pairs::<mlua::Value, mlua::Value>() {
        let (mlua::Value::String(name), value) = pair? else { continue };
        let value = match value {
            mlua::Value::Boolean(flag) => Value::Flag(flag),
            mlua::Value::Integer(number) => Value::Whole(number),
            mlua::Value::Number(number) if number.fract() == 0.0 && number.abs() < value::MEM_PER_CPU => {
                Value::Whole(number as i64)
            }
            mlua::Value::Number(number) => Value::Real(number),
            mlua::Value::String(text) => value::text(&*text.as_bytes()),
            mlua::Value::Table(inner) if descend => Value::Table(from_table(&inner, false)?),
            _ => Value::List(Vec::new()),
        };
        fields.insert(BString::from(&*name.as_bytes()), value);
    }
    Ok(fields)
}
