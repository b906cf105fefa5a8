//! Puts the calls to the host into a kernel.

use super::run::called_from_kernel;
use crate::checked::{Access, CallHost, Checks, Memory, Site, call_host, pointer_type};
use crate::rewrite::operations;
use cubecl::frontend::cast_value;
use cubecl::ir::attributes::{EntrypointAbiAttr, EntrypointInterface};
use cubecl::ir::dialect::general::ReadBuiltinOp;
use cubecl::ir::dialect::memory::{CopyOp, DeclareVariableOp, IndexOp, LoadOp, StoreOp};
use cubecl::ir::dialect::synchronization::{SyncOp, SyncScope};
use cubecl::ir::interfaces::{TypedExt, aliasing::PointerExt};
use cubecl::ir::prelude::*;
use cubecl::ir::settings::Dim3;
use cubecl::ir::types::ArrayType;
use cubecl::ir::{AddressSpace, OpInserter};
use cubecl::prelude::{KernelDefinition, NativeExpand, Scope};
use cubecl_llvm::shared::to_llvm::ToLLVMDialect;
use cubecl_llvm::shared::to_llvm::prelude::{
    CastOpInterface, FuncType, LlvmPointerType, i64_ty, insert, insert_int_const, llvm,
};

/// The kernel's checks, if its launch is checked. It then runs as one unit of one cube, and asks the
/// host which it stands for.
pub fn instrument(kernel: &mut KernelDefinition) -> Option<Checks> {
    let function = kernel.body.state().entry_func;
    let ctx = kernel.body.ctx_mut();
    ctx.try_aux_ty::<Checks>()?;
    let mut shared = Vec::new();
    for op in operations(ctx, function.get_operation()) {
        let mut inserter = OpInserter::new_before_operation(op);
        let scope = Scope::from_context_and_inserter(ctx, &mut inserter);
        check_operation(&scope, op, &mut shared);
    }
    kernel.settings.cube_dim = Dim3::new_single();
    function.set_entrypoint_abi(ctx, EntrypointAbiAttr::new(Dim3::new_single(), None));
    Some(ctx.aux_ty::<Checks>().clone())
}

/// `shared` lists the shared arrays that are declared so far.
fn check_operation(scope: &Scope, op: Ptr<Operation>, shared: &mut Vec<Value>) -> Option<()> {
    let ctx = scope.ctx();
    let unused = [0usize.into(); 2];
    if let Some(read) = op.as_op::<ReadBuiltinOp>(ctx) {
        let (builtin, old) = (read.builtin(ctx).0, read.get_result(ctx));
        let value = call_host(scope, Site::Builtin(builtin), unused)?;
        old.replace_all_uses_with(ctx, &cast_value(scope, value, old.get_type(ctx)));
    } else if (op.as_op::<SyncOp>(ctx)).is_some_and(|sync| sync.scope(ctx).0 == SyncScope::Cube) {
        call_host(scope, Site::Barrier, unused);
    } else if let Some(variable) = op.as_op::<DeclareVariableOp>(ctx) {
        if variable.addr_space(ctx).0 == AddressSpace::Shared {
            shared.push(variable.get_result(ctx));
        }
    } else if let Some(element) = op.as_op::<IndexOp>(ctx) {
        check_element(scope, element, shared);
    } else if op.is_op::<LoadOp>(ctx) || op.is_op::<StoreOp>(ctx) {
        // A shared scalar has no index.
        let pointer = op.deref(ctx).get_operand(0);
        let site = Site::Access {
            memory: Memory::Shared(shared.iter().position(|&known| known == pointer)?),
            bytes: pointer_type(ctx, pointer).inner.size(ctx),
            access: access(ctx, pointer, op),
            may_use_padding: false,
        };
        call_host(scope, site, [0usize.into(), 1usize.into()]);
    }
    Some(())
}

fn check_element(scope: &Scope, element: IndexOp, shared: &[Value]) {
    let ctx = scope.ctx();
    let (base, pointer) = (element.base(ctx), element.get_result(ctx));
    let array = pointer_type(ctx, base);
    let len = (array.inner.deref(ctx).downcast_ref::<ArrayType>())
        .map_or(usize::MAX, |array| array.length);
    let memory = match array.address_space {
        AddressSpace::Global(buffer) => Some(Memory::Buffer(buffer)),
        AddressSpace::Shared => {
            let root = base.get_root_value(ctx);
            (shared.iter().position(|&known| known == root)).map(Memory::Shared)
        }
        AddressSpace::Local => None,
    };
    let uses = pointer.uses(ctx);
    let mut accesses = uses.iter().map(|used| access(ctx, pointer, used.user_op()));
    let site = memory.map_or(Site::Bound, |memory| Site::Access {
        memory,
        bytes: pointer_type(ctx, pointer).inner.size(ctx),
        access: (accesses.find(|&access| access != Access::Read)).unwrap_or(Access::Read),
        may_use_padding: !element.checked(ctx),
    });
    let len = NativeExpand::from(len.min(u32::MAX as usize));
    call_host(scope, site, [element.index(ctx).into(), len]);
}

/// What `user` does with the memory at `pointer`.
fn access(ctx: &Context, pointer: Value, user: Ptr<Operation>) -> Access {
    let is_copied_to =
        (user.as_op::<CopyOp>(ctx)).is_some_and(|copy| copy.destination(ctx) == pointer);
    if pointer_type(ctx, pointer).inner.is_atomic(ctx) {
        Access::Atomic
    } else if user.is_op::<StoreOp>(ctx) || is_copied_to {
        Access::Write
    } else {
        Access::Read
    }
}

#[op_interface_impl]
impl ToLLVMDialect for CallHost {
    fn rewrite(
        &self,
        ctx: &mut Context,
        rewriter: &mut DialectConversionRewriter,
        _: &OperandsInfo,
    ) -> Result<()> {
        let address = insert_int_const(ctx, rewriter, 64, called_from_kernel as *const () as i128);
        let pointer = LlvmPointerType::get(ctx, 0).into();
        let cast = llvm::IntToPtrOp::new(ctx, address, pointer);
        let callee = CallOpCallable::Indirect(insert(ctx, rewriter, &cast));
        let word = i64_ty(ctx);
        let signature = FuncType::get(ctx, word, vec![word; 3], false);
        let operands = Vec::from_iter(self.get_operation().deref(ctx).operands());
        let call = llvm::CallOp::new(ctx, callee, signature, operands);
        let result = insert(ctx, rewriter, &call);
        rewriter.replace_operation_with_values(ctx, self.get_operation(), vec![result]);
        Ok(())
    }
}
