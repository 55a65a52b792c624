//! A run with its agent.

use qsweep_core::{Archive, EnvError, Role, Run, Student};
use qsweep_gym::{AgentHandle, Handle, Session};

use crate::plan::Cell;

pub(crate) struct Trainee {
    pub run: Run,
    pub agent: Box<dyn Student>,
    /// Its first training environment, if that lives in Python.
    pub python_env: Option<Handle>,
    pub python_agent: Option<AgentHandle>,
}

impl Trainee {
    pub fn start(cell: &Cell, seed: u64, session: &mut Session) -> Result<Self, EnvError> {
        let (mut agent, python_agent) = cell.learner.make(session, &cell.spec, cell.protocol.budget, seed)?;
        let mut python_env = None;
        let make = |role| {
            let (env, handle) = cell.env.make(session, seed, role)?;
            python_env = python_env.take().or(handle.filter(|_| role == Role::Training(0)));
            Ok(env)
        };
        let run = Run::new(&cell.protocol, seed, agent.as_mut(), make)?;
        Ok(Self { run, agent, python_env, python_agent })
    }

    #[inline]
    pub fn advance(&mut self, steps: u64) -> Result<(), EnvError> {
        self.agent.advance(&mut self.run, steps)
    }

    pub fn checkpoint(&mut self, archive: &mut Archive) {
        self.run.checkpoint(self.agent.as_mut(), archive);
    }
}
