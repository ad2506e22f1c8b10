// Scenarios for programs/editor/host.c.
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const { assert, play, PROGRAM } = require('./editor');

/** Attaches to a new process and stops it at a breakpoint. After `leave` it must run on past that breakpoint. */
async function attachAndLeave(editor, leave) {
  const program = spawn(PROGRAM);
  program.stdin.write('first\n');
  await once(program.stdout, 'data');
  await editor.begin({ pid: String(program.pid) }, () => editor.breakAt('answer'));
  program.stdin.write('second\n');
  await editor.stopped('breakpoint', 'answer');
  assert.match(await editor.value('line'), /"second\\n"/);
  const exit = once(program, 'exit');
  await leave();
  program.stdin.end('third\n');
  assert.deepEqual(await exit, [0, null]);
}

play({
  async launch(editor) {
    fs.mkdirSync('é b');
    const launch = { args: ["it's", '$HOME *', ''], cwd: 'é b', env: { ADDED: 'yes', HOME: null } };
    await editor.begin(launch, () => editor.breakAt('end'));
    await editor.stopped('breakpoint', 'end');
    assert.equal(editor.output.stdout, `<it's><$HOME *><> yes homeless ${process.cwd()}/é b\n`);
    assert.equal(editor.output.stderr, 'é\n');
    assert.ok((await editor.ask('modules')).modules.some(({ name }) => name.startsWith('libc.so')));
    assert.equal(await editor.finish(), 15);
  },

  async counts_and_watches(editor) {
    const [, refused] = await editor.begin({ args: ['x'] }, () =>
      editor.breakAt({ at: 'add', hitCondition: '== 3' }, { at: 'end', condition: 'total +' }),
    );
    assert.deepEqual([refused.verified, /syntax error/.test(refused.message)], [false, true]);
    await editor.stopped('breakpoint', 'add');
    const locals = await editor.scope('Locals');
    const { count, 'count (outer 1)': outer } = await editor.values(locals);
    assert.deepEqual([count, outer], ['3', '2']);
    assert.equal((await editor.ask('dataBreakpointInfo', { name: '1 + 1' })).dataId, null);
    await editor.watch({ variablesReference: locals.variablesReference, name: 'total' }, { condition: 'total > 6' });
    await editor.move('continue', 'data breakpoint');
    assert.equal(await editor.value('total'), '10');
  },

  async large_array_without_paging(editor) {
    await editor.begin({ args: ['x'] }, () => editor.breakAt('end'));
    await editor.stopped('breakpoint', 'end');
    let row = await editor.evaluate('large');
    for (const name of ['[120000..129999]', '[123400..123499]', '[123456]']) row = (await editor.unfold(row))[name];
    assert.equal(row.value, '7');
  },

  async pause_abandons_a_call(editor) {
    await editor.begin({ args: ['x'] }, () => editor.breakAt('end'));
    await editor.stopped('breakpoint', 'end');
    const call = assert.rejects(editor.evaluate('forever()', 'repl'));
    await editor.until(() => editor.output.stdout.endsWith('stuck\n'));
    await editor.ask('pause', { threadId: editor.threadId });
    await call;
    assert.equal(await editor.value('(int) abs(-total)'), '15');
  },

  attach_and_disconnect: (editor, ended) => attachAndLeave(editor, () => editor.disconnectRequest().then(() => ended)),
  attach_and_close: (editor, ended) => attachAndLeave(editor, () => editor.adapter.stdin.end() && ended),
  attach_and_signal: (editor, ended) => attachAndLeave(editor, () => editor.adapter.kill('SIGTERM') && ended),

  async bad_requests(editor) {
    editor.adapter.stdin.write('Content-Length: 3\r\n\r\n{]}');
    await editor.until(() => /ignored a message, as it is not JSON/.test(editor.output.console));
    await assert.rejects(editor.ask('dance'), /does not support the request `dance`/);
    await assert.rejects(editor.ask('launch'), /missing field `program`/);
    await assert.rejects(editor.ask('launch', { program: '/no/such' }), /No such file/);
    await assert.rejects(editor.ask('attach', { pid: -1 }), /not a process id/);
    await assert.rejects(editor.ask('next', { threadId: 1 }));
    await editor.begin({ args: ['x'] }, () => editor.breakAt('end'));
    await editor.stopped('breakpoint', 'end');

    // Each request, with each of these for all its numbers, must be answered.
    const commands = `stackTrace scopes variables setVariable evaluate completions readMemory writeMemory disassemble
      modules focus exceptionInfo dataBreakpointInfo setInstructionBreakpoints setDataBreakpoints`.split(/\s+/);
    const fields = `threadId frameId variablesReference start count startFrame levels column offset instructionOffset
      instructionCount startModule moduleCount lane`.split(/\s+/);
    for (const number of [-(2 ** 31), -1, 0, 1, 1.5, 2 ** 31 - 1, 2 ** 53, 1e19, 'one', null]) {
      const texts = { name: '[', value: '(', expression: 'total', text: 'é😀 ', memoryReference: '0x0', data: 'AA==' };
      const args = { ...texts, ...Object.fromEntries(fields.map((field) => [field, number])), breakpoints: [{}] };
      await Promise.allSettled(commands.map((command) => editor.ask(command, args)));
    }
    assert.equal(await editor.value('total'), '15');
  },
});
