const vscode = require('vscode');

/** Asks which GPU thread to look at, and has the adapter select it. */
async function focus() {
  const session = vscode.debug.activeDebugSession;
  const prompt = 'Which GPU thread? For example: block 3,1 thread 70';
  const place = session && (await vscode.window.showInputBox({ prompt, placeHolder: 'block X,Y,Z thread X,Y,Z' }));
  if (place) await session.customRequest('evaluate', { expression: `focus ${place}`, context: 'repl' });
}

exports.activate = (context) => {
  const createDebugAdapterDescriptor = () =>
    new vscode.DebugAdapterExecutable(vscode.workspace.getConfiguration('lanedb').get('path'), ['dap']);
  context.subscriptions.push(
    vscode.debug.registerDebugAdapterDescriptorFactory('lanedb', { createDebugAdapterDescriptor }),
    vscode.commands.registerCommand('lanedb.focus', focus),
  );
};
