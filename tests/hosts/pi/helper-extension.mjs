/** What RPC lacks, and what other extensions do. */
export default function helper(pi) {
  let vetoes = false;
  const command = (name, handler) => pi.registerCommand(name, { handler });

  command("goto", async (args, ctx) => {
    const [id, summarize] = args.split(" ");
    await ctx.navigateTree(id, { summarize: summarize !== undefined });
  });
  command("reload-now", (_args, ctx) => ctx.reload());
  command("veto", () => void (vetoes = true));
  command("old-marker", (args) => pi.sendMessage({ ...JSON.parse(args), display: false }));
  command("nudge", () => pi.sendMessage({ customType: "nudge", content: "Hurry.", display: true }, { triggerTurn: true }));
  command("old-base", (commit) => pi.appendEntry("pi-refactor-base", { commit }));
  pi.on("session_before_switch", () => ({ cancel: vetoes }));
}
