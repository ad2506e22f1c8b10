// Scenarios for programs/editor/host.c.
const { execFileSync, spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const { dirname } = require('node:path');
const { pathToFileURL } = require('node:url');
const { assert, line, play, PROGRAM, SOURCE } = require('./editor');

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

  async console_breakpoints(editor) {
    await editor.begin({ args: ['x'], stopOnEntry: true });
    await editor.stopped('entry');
    assert.match(await editor.type(`break ${line('add')}`), /^Breakpoint 2 at 0x/);
    const added = await editor.breakpoint('new');
    assert.deepEqual([added.id, added.verified, added.line], [2, true, line('add')]);
    // A block may come a line at a time, and the editor's own list leaves a command's breakpoint alone.
    for (const text of ['commands', 'silent', 'printf "[%d]", i', 'if i < 4', 'continue', 'end', 'end']) await editor.type(text);
    await editor.breakAt();
    assert.deepEqual((await editor.move('continue', 'breakpoint', 'add')).hitBreakpointIds, [2]);
    assert.equal(editor.output.console, '[1][2][3][4]');
    assert.match(await editor.type('info breakpoints'), /already hit 4 times/);
    await editor.type('disable 2');
    assert.equal((await editor.breakpoint('changed')).verified, false);
    await editor.type('enable 2');
    assert.equal((await editor.breakpoint('changed')).verified, true);
    // An editor that lists it among its own gets no second one.
    assert.equal((await editor.breakAt('add'))[0].id, 2);
    await editor.type('delete 2');
    assert.equal((await editor.breakpoint('removed')).id, 2);
    await editor.type('watch total');
    await editor.breakpoint('new');
    await editor.typeAndStop('continue', 'data breakpoint');
    assert.match(editor.output.console, /Old value = 6\nNew value = 10/);
    await editor.type('delete');
    await editor.type('continue');
    assert.equal((await editor.event('exited')).exitCode, 15);
    await editor.event('terminated');
  },

  async console_language(editor) {
    await editor.begin({ args: ['x'] }, () => editor.breakAt({ at: 'add', hitCondition: '== 1' }));
    await editor.stopped('breakpoint', 'add');
    // A variable hides a command, and a function only in a call.
    for (const [text, answer] of [['i', '1'], ['i + 1', '2'], ['!i', '0'], ['p i', '$1 = 1'], ['p/x 255', '$2 = 0xff'], ['i line', /^Line/]]) {
      assert[typeof answer === 'string' ? 'equal' : 'match'](await editor.type(text), answer);
    }
    assert.match(await editor.type('`i'), /List of "info" subcommands/);
    await assert.rejects(editor.type('c + 1'), /No symbol "c"/);
    await assert.rejects(editor.type('i+missing'), /No symbol "missing"/);
    await assert.rejects(editor.ask('evaluate', { expression: 'next' }), /No symbol "next"/);
    await assert.rejects(editor.type('frame 9'), /No frame at level 9/);
    assert.match(await editor.type('k'), /^Kill the program being debugged\? \(y or n\)$/);
    await assert.rejects(editor.type('n'), /Not confirmed/);
    const { targets } = await editor.ask('completions', { text: 'info thr', column: 9 });
    assert.deepEqual(targets, [{ label: 'threads', start: 6, length: 3 }]);

    await editor.typeAndStop('next 3', 'step', 'add');
    assert.equal(await editor.value('i'), '2');
    await editor.type('define round\nnext 3\nprintf "<%d>", total\nend');
    await editor.type('round\nround');
    await editor.stopped('step', 'add');
    assert.match(editor.output.console, /<3>[^]*<6>/);
    await editor.type('shell echo from a shell; cat');
    assert.ok(editor.output.stdout.endsWith('from a shell\n'));
    await editor.type('tbreak main\nrun again');
    await editor.stopped('breakpoint');
    assert.equal(await editor.value('arguments[1][0]'), "97 'a'");
    await editor.type('kill');
    await editor.event('terminated');
  },

  async console_is_interrupted(editor) {
    await editor.begin({ args: ['x'] }, () => editor.breakAt('end'));
    await editor.stopped('breakpoint', 'end');
    const endless = assert.rejects(editor.type('while 1\nend'), /Quit/);
    await editor.ask('pause', { threadId: editor.threadId });
    await endless;
    const asleep = editor.type('shell echo asleep; sleep 1000');
    await editor.until(() => editor.output.stdout.endsWith('asleep\n'));
    await editor.ask('pause', { threadId: editor.threadId });
    await asleep;
    // The editor is served while a script waits for the program, and its pause ends the script.
    await editor.type('define stay\nset $pc = forever\ncontinue\necho too far\nend\nstay');
    await editor.until(() => editor.output.stdout.endsWith('stuck\n'));
    assert.equal((await editor.ask('threads')).threads.length, 1);
    assert.match(await editor.type('info threads'), /running/);
    await editor.move('pause', 'pause');
    assert.doesNotMatch(editor.output.console, /too far/);
    await editor.type('continue');
  },

  attach_and_disconnect: (editor, ended) => attachAndLeave(editor, () => editor.disconnectRequest().then(() => ended)),
  attach_and_close: (editor, ended) => attachAndLeave(editor, () => editor.adapter.stdin.end() && ended),
  attach_and_signal: (editor, ended) => attachAndLeave(editor, () => editor.adapter.kill('SIGTERM') && ended),

  async core_file(editor) {
    const commands = [`break host.c:${line('end')}`, 'run x', 'gcore saved'];
    execFileSync(process.env.LANEDB, ['-nx', '-batch', ...commands.flatMap((one) => ['-ex', one]), PROGRAM], { stdio: 'ignore' });
    await editor.begin({ core: 'saved' });
    const { threadId } = await editor.event('stopped');
    editor.frames = (await editor.ask('stackTrace', { threadId })).stackFrames;
    assert.deepEqual([await editor.value('total'), await editor.value('large[123456]')], ['15', '7']);
    await assert.rejects(editor.ask('continue', { threadId }));
  },

  async ranks(editor) {
    const ranks = 'for rank in 0 1; do PMI_RANK=$rank ADDED=r$rank "$LANEDB" rank "$PROGRAM" r$rank & done; wait';
    const launch = { job: ['sh', '-c', ranks], env: { PMI_SIZE: '2', HOME: null } };
    await editor.begin(launch, () => editor.breakAt('add'));
    const stops = [await editor.stopped('breakpoint', 'add'), await editor.stopped('breakpoint', 'add')];
    assert.deepEqual(stops.map((stop) => stop.allThreadsStopped), [false, true]);
    assert.match(editor.output.stdout, /^\[1\] <r1> r1 homeless/m);
    const { threads } = await editor.ask('threads');
    assert.deepEqual(threads.map(({ name }) => name.slice(0, 8)), ['[0] host', '[1] host']);

    // A step and a change are one rank's, and `continue` is every rank's.
    editor.threadId = threads[1].id;
    await editor.move('next', 'step');
    await editor.set(await editor.scope('Locals'), 'total', '100');
    assert.match(await editor.value('arguments[1]'), /"r1"/);
    editor.frames = (await editor.ask('stackTrace', { threadId: threads[0].id })).stackFrames;
    assert.equal(await editor.value('total'), '0');
    const { memoryReference } = await editor.evaluate('arguments[1]');
    assert.equal(atob((await editor.ask('readMemory', { memoryReference, count: 2 })).data), 'r0');
    await assert.rejects(editor.ask('scopes', { frameId: 9999 }), /No rank has the frameId 9999/);
    assert.equal(await editor.finish(), 114);
  },

  attach_and_stop_reading: (editor, ended) => attachAndLeave(editor, () => editor.adapter.stdout.destroy() && ended),

  async memory_with_a_hole(editor) {
    await editor.begin({ args: ['x'] }, () => editor.breakAt('end'));
    await editor.stopped('breakpoint', 'end');
    const { memoryReference } = await editor.evaluate('pages_with_a_hole()', 'repl');
    const read = await editor.ask('readMemory', { memoryReference, offset: 4094, count: 9000 });
    assert.deepEqual([read.data, read.unreadableBytes], ['AAA=', 4096]);
    const write = { memoryReference, offset: 4094, data: 'AQIDBA==' };
    await assert.rejects(editor.ask('writeMemory', write), /Cannot access memory/);
    assert.equal((await editor.ask('readMemory', { memoryReference, offset: 4094, count: 2 })).data, 'AAA=');
    assert.deepEqual(await editor.ask('writeMemory', { ...write, allowPartial: true }), { bytesWritten: 2, offset: 0 });
    assert.equal((await editor.ask('readMemory', { memoryReference, offset: 4094, count: 2 })).data, 'AQI=');
  },

  async moved_source_by_uri(editor) {
    const folder = `${process.cwd()}/é #1`;
    fs.mkdirSync(folder);
    fs.copyFileSync(SOURCE, `${folder}/host.c`);
    const uri = pathToFileURL(`${folder}/host.c`).href;
    await editor.ask('initialize', { adapterID: 'lanedb', pathFormat: 'uri' });
    // An editor may send its breakpoints before the launch that has the map.
    await editor.ask('setBreakpoints', { source: { path: uri }, breakpoints: [{ line: line('end') }] });
    await editor.ask('launch', { program: PROGRAM, args: ['x'], sourceMap: { [dirname(SOURCE)]: folder } });
    await editor.configurationDoneRequest();
    await editor.stopped('breakpoint');
    assert.deepEqual([editor.frames[0].source.path, editor.frames[0].line], [uri, line('end')]);
  },

  async a_launched_program_is_left_running(editor, ended) {
    await editor.begin({ args: ['x'] }, () => editor.breakAt('print'));
    await editor.stopped('breakpoint', 'print');
    assert.equal(editor.abilities.supportTerminateDebuggee, true);
    await editor.ask('disconnect', { terminateDebuggee: false });
    await editor.until(() => editor.output.stderr === 'é\n');
    await ended;
  },

  async in_a_terminal(editor) {
    let terminal;
    editor.runInTerminal = ({ args }) => {
      terminal = spawn('python3', ['-c', 'import pty, sys; pty.spawn(sys.argv[1:])', ...args]);
    };
    const launch = { console: 'integratedTerminal' };
    await editor.begin(launch, () => editor.breakAt('answer'), { supportsRunInTerminalRequest: true });
    let shown = '';
    terminal.stdout.on('data', (text) => (shown += text));
    terminal.stdin.write('typed\n');
    await editor.stopped('breakpoint', 'answer');
    await editor.ask('continue', { threadId: editor.threadId });
    while (!shown.includes('got typed')) await once(terminal.stdout, 'data');
    terminal.stdin.write('\x03');
    await editor.stopped('exception');
    const closed = once(terminal, 'exit');
    await editor.disconnectRequest();
    await closed;
  },

  async a_terminal_is_refused(editor) {
    await editor.ask('initialize', { adapterID: 'lanedb', supportsRunInTerminalRequest: true });
    await assert.rejects(editor.ask('launch', { program: PROGRAM, console: 'externalTerminal' }), /did not open/);
    await editor.until(() => /refused a terminal: none here/.test(editor.output.console));
  },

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
