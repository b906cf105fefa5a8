//! What a kernel's definition records for [checked mode](crate::Device::checked). In a launch that
//! is not checked, it records nothing.

use crate::rewrite;
use cubecl::ir::prelude::*;
use cubecl::ir::types::PointerType;
use cubecl::ir::{AddressSpace, Builtin};
use cubecl::prelude::{
    AddExpand, CubePrimitive, CubeType, KernelBuilder, KernelLauncher, LaunchArg, NativeExpand,
    ReadValue, Scope,
};

/// How a launch is run. It is part of a kernel's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    Fast,
    Checked { cooperative: bool },
}

impl CubeType for Mode {
    type ExpandType = ();
}

impl LaunchArg for Mode {
    type RuntimeArg = Self;
    type CompilationArg = Self;

    fn register(mode: Self, _: &mut KernelLauncher) -> Self {
        mode
    }

    fn expand(mode: &Self, builder: &mut KernelBuilder) {
        rewrite::request(builder);
        if let &Self::Checked { cooperative } = mode {
            builder.ctx_mut().set_aux_ty(Checks {
                cooperative,
                ..Checks::default()
            });
        }
    }
}

/// The checks of one kernel.
#[derive(Clone, Default)]
#[cfg_attr(not(feature = "cpu"), allow(dead_code))]
pub(crate) struct Checks {
    pub cooperative: bool,
    /// The formula that the kernel evaluates, if it is one of the core's.
    pub formula: Option<&'static str>,
    pub sites: Vec<Site>,
}

/// A place where a checked kernel calls the host, with two numbers.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cpu"), allow(dead_code))]
pub(crate) enum Site {
    /// (len, the bytes of a number): the buffer's length without its padding.
    Length {
        buffer: usize,
    },
    /// (index, len): the index must be less.
    Bound,
    /// (end, len): a range must end no later.
    End,
    /// (index, len): an element of `bytes` is used. A buffer's `len` includes its padding.
    Access {
        memory: Memory,
        bytes: usize,
        access: Access,
        may_use_padding: bool,
    },
    Barrier,
    /// The host returns its value.
    Builtin(Builtin),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(not(feature = "cpu"), allow(dead_code))]
pub(crate) enum Memory {
    /// By its place among the kernel's buffers.
    Buffer(usize),
    /// By its place among the kernel's shared arrays.
    Shared(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(feature = "cpu"), allow(dead_code))]
pub(crate) enum Access {
    Read,
    Write,
    Atomic,
}

/// Its operands are a site's number and that site's two numbers.
#[pliron_op(name = "scicube.call_host", format, verifier = "succ")]
pub struct CallHost;

fn checks(scope: &Scope) -> Option<&mut Checks> {
    scope.ctx_mut().try_aux_ty_mut()
}

pub(crate) fn call_host(
    scope: &Scope,
    site: Site,
    numbers: [NativeExpand<usize>; 2],
) -> Option<Value> {
    let sites = &mut checks(scope)?.sites;
    sites.push(site);
    let operands = [(sites.len() - 1).into(), numbers[0], numbers[1]];
    let operands = operands.map(|number| number.read_value(scope)).to_vec();
    let result = vec![usize::__expand_as_type(scope)];
    let kind = CallHost::get_concrete_op_info();
    let op = Operation::new(scope.ctx_mut(), kind, result, operands, vec![], 0);
    scope.register(&CallHost::from_operation(op));
    Some(op.deref(scope.ctx()).get_result(0))
}

/// `index` must be less than `len`.
pub(crate) fn bound(scope: &Scope, index: NativeExpand<usize>, len: NativeExpand<usize>) {
    call_host(scope, Site::Bound, [index, len]);
}

/// `start + count` must be at most `len`.
pub(crate) fn bound_range(
    scope: &Scope,
    start: NativeExpand<usize>,
    count: NativeExpand<usize>,
    len: NativeExpand<usize>,
) {
    if checks(scope).is_some() {
        call_host(
            scope,
            Site::End,
            [start.__expand_add_method(scope, count), len],
        );
    }
}

/// The buffer holds `len` numbers before its padding.
pub(crate) fn note_len<C: CubePrimitive>(
    scope: &Scope,
    padded: &NativeExpand<[C]>,
    len: NativeExpand<usize>,
) {
    if checks(scope).is_some()
        && let AddressSpace::Global(buffer) =
            pointer_type(scope.ctx(), padded.__extract_list(scope)).address_space
    {
        let bytes = size_of::<C::Scalar>().into();
        call_host(scope, Site::Length { buffer }, [len, bytes]);
    }
}

/// Faults are laid to this formula, not to the kernel that evaluates it.
pub(crate) fn note_formula(scope: &Scope, name: &'static str) {
    if let Some(checks) = checks(scope) {
        checks.formula = Some(name);
    }
}

pub(crate) fn pointer_type(ctx: &Context, pointer: Value) -> PointerType {
    let kind = pointer.get_type(ctx).deref(ctx);
    *kind.downcast_ref().expect("it is a pointer")
}
