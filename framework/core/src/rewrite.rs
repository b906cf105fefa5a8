//! What is changed in every kernel before a back end compiles it.

use crate::math::built_ins;
use cubecl::ir::interfaces::LowerInterface;
use cubecl::ir::prelude::*;
use cubecl::prelude::Scope;
use pliron::graph::walkers::uninterruptible::immutable::walk_op;

/// Every back end first lowers the operations that it does not know. Lowering this one rewrites
/// the whole kernel that holds it.
#[pliron_op(name = "scicube.rewrite_kernel", format, verifier = "succ")]
pub struct RewriteKernel;

/// Call it once as a kernel is defined, at its top level.
pub(crate) fn request(scope: &Scope) {
    let kind = RewriteKernel::get_concrete_op_info();
    let op = Operation::new(scope.ctx_mut(), kind, vec![], vec![], vec![], 0);
    scope.register(&RewriteKernel::from_operation(op));
}

#[op_interface_impl]
impl LowerInterface for RewriteKernel {
    fn lower(&self, ctx: &mut Context, rewriter: &mut MatchRewriter) -> Result<()> {
        let this = self.get_operation();
        let kernel = (this.deref(ctx).get_parent_op(ctx)).expect("it is in a kernel");
        for op in operations(ctx, kernel) {
            built_ins::replace(ctx, rewriter, op);
        }
        rewriter.erase_operation(ctx, this);
        Ok(())
    }
}

/// The operations within `root`, in the order of the source.
pub(crate) fn operations(ctx: &Context, root: Ptr<Operation>) -> Vec<Ptr<Operation>> {
    let mut all = Vec::new();
    walk_op(
        ctx,
        &mut all,
        &WALKCONFIG_PREORDER_FORWARD,
        root,
        |_, all, node| {
            if let IRNode::Operation(op) = node {
                all.push(op);
            }
        },
    );
    all
}
