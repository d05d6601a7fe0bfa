use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::handler::{Around, Handler, Typed};
use super::{Next, Procedure, Reply};
use crate::{ConfigError, Context, Contract, Error, FromCall, ProcedureInfo, Topic};

/// A [`Contract`] with a handler for each procedure.
///
/// `#[contract]` makes one from a trait. Without the macro:
///
/// ```
/// # use netscript_contract::prelude::*;
/// let double = Procedure::<u16, u32>::new("double");
/// let math = Router::new().procedure(double, async |_, n| Ok(u32::from(n) * 2));
/// let router = Router::new().nest("v1.math", math);
/// assert_eq!(router.contract().procedures()[0].name(), "v1.math.double");
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Router {
    pub(super) contract: Contract,
    /// One for each procedure of the contract, in the same order.
    pub(super) handlers: Vec<Arc<dyn Handler>>,
    pub(super) mistake: Option<ConfigError>,
}

impl Router {
    /// A router with no procedures.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a procedure that needs no state.
    pub fn procedure<I: Send + 'static, O: 'static, E, Fut>(
        self,
        procedure: Procedure<I, O, E>,
        handle: impl Fn(Context, I) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        Fut: Future<Output = Result<O, Error<E>>> + Send,
    {
        self.procedure_with(&Arc::new(()), procedure, move |_, cx, input| handle(cx, input))
    }

    /// Adds a procedure whose handler gets `state`, and a context built from it.
    pub fn procedure_with<State, Cx, I: Send + 'static, O: 'static, E, Fut>(
        mut self,
        state: &Arc<State>,
        procedure: Procedure<I, O, E>,
        handle: impl Fn(Arc<State>, Context<Cx>, I) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        State: Send + Sync + 'static,
        Cx: FromCall<State>,
        Fut: Future<Output = Result<O, Error<E>>> + Send,
    {
        let codec = procedure.codec;
        self.contract = self.contract.procedure(procedure);
        self.handlers.push(Arc::new(Typed {
            state: Arc::clone(state),
            handle,
            codec,
            context: PhantomData,
        }));
        self
    }

    /// Publishes an event that the service emits. See [`Contract::event`].
    pub fn event<T: Topic>(self) -> Self {
        Self { contract: self.contract.event::<T>(), ..self }
    }

    /// Adds the procedures of `other` under their own names.
    pub fn merge(self, other: Self) -> Self {
        self.join(other, Contract::merge)
    }

    /// Adds the procedures of `other` under `path`, such as `v1` or `v1.orders`. Declared REST
    /// paths stay as they are: see [`prefix`](Self::prefix).
    pub fn nest(self, path: &str, other: Self) -> Self {
        self.join(other, |contract, other| contract.nest(path, other))
    }

    /// Puts `prefix`, such as `/v1`, before every REST path declared so far.
    pub fn prefix(self, prefix: &str) -> Self {
        Self { contract: self.contract.prefix(prefix), ..self }
    }

    /// Wraps every procedure added so far in `middleware`. The one added last runs first.
    ///
    /// It runs after authorization, for every protocol and for each item of a batch, which HTTP
    /// middleware never sees. That makes it the place for checks such as a tenant's.
    ///
    /// ```
    /// # use netscript_contract::prelude::*;
    /// let router = Router::new().around(async |cx: Context, next: Next| {
    ///     if cx.principal()?.has_role("suspended") {
    ///         return Err(Error::forbidden("This account is suspended"));
    ///     }
    ///     next.run(cx).await
    /// });
    /// ```
    pub fn around<Fut>(
        self,
        middleware: impl Fn(Context, Next) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        Fut: Future<Output = Result<Reply, Error>> + Send + 'static,
    {
        self.wrap(|_| true, middleware)
    }

    /// Like [`around`](Self::around), for the one procedure or the subtree at a dotted `path`.
    /// A path that names nothing fails the build, so a typo cannot leave a check out.
    pub fn around_path<Fut>(
        mut self,
        path: &str,
        middleware: impl Fn(Context, Next) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        Fut: Future<Output = Result<Reply, Error>> + Send + 'static,
    {
        let covers = |procedure: &ProcedureInfo| procedure.is_under(path);
        if !self.contract.procedures().iter().any(covers) {
            let problem = format!("middleware is placed around `{path}`, which names no procedure");
            self.mistake.get_or_insert(ConfigError::new(problem));
        }
        self.wrap(covers, middleware)
    }

    /// The contract that this router implements.
    pub const fn contract(&self) -> &Contract {
        &self.contract
    }

    fn join(mut self, other: Self, join: impl FnOnce(Contract, Contract) -> Contract) -> Self {
        self.contract = join(self.contract, other.contract);
        self.handlers.extend(other.handlers);
        self.mistake = self.mistake.or(other.mistake);
        self
    }

    fn wrap<F>(mut self, covers: impl Fn(&ProcedureInfo) -> bool, middleware: F) -> Self
    where
        Around<F>: Handler + 'static,
    {
        let middleware = Arc::new(middleware);
        for (procedure, handler) in self.contract.procedures().iter().zip(&mut self.handlers) {
            if covers(procedure) {
                let inner = Arc::clone(handler);
                *handler = Arc::new(Around { middleware: Arc::clone(&middleware), inner });
            }
        }
        self
    }
}

impl fmt::Debug for Router {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.contract.procedures().iter().map(|p| p.name())).finish()
    }
}
