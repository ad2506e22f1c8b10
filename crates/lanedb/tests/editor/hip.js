// Scenarios for programs/editor/tour.hip.
const { assert, line, play } = require('./editor');

const ONE = 'blockIdx.x == 3 && threadIdx.x == 70';

async function stopInOneThread(editor, at, launch = {}, abilities = {}) {
  const [breakpoint] = await editor.begin(launch, () => editor.breakAt({ at, condition: ONE }), abilities);
  return [breakpoint, await editor.stopped('breakpoint', at)];
}

play({
  async stepping(editor) {
    const [pending, stop] = await stopInOneThread(editor, 'load');
    assert.equal(pending.verified, false);
    const { breakpoint } = await editor.event('breakpoint');
    assert.deepEqual([breakpoint.id, breakpoint.verified, breakpoint.line], [pending.id, true, line('load')]);
    assert.deepEqual(stop.hitBreakpointIds, [pending.id]);
    await editor.move('next', 'step', 'call');
    await editor.move('stepIn', 'step', 'twice');
    assert.deepEqual(editor.frames.map((frame) => [frame.name, frame.line]), [['twice', line('twice')], ['scale', line('call')]]);
    const inCaller = await editor.ask('evaluate', { expression: 'index', frameId: editor.frames[1].id });
    assert.equal(inCaller.result, '454');
    await editor.move('stepOut', 'step', 'call');
    assert.equal((await editor.locals())['(returned)'].value, '908');
    await editor.move('next', 'step', 'store');
    assert.equal(await editor.finish(), 0);
    assert.equal(editor.output.stdout, 'result 908\n');
  },

  async variables(editor) {
    await stopInOneThread(editor, 'store', {}, { supportsVariablePaging: true, supportsInvalidatedEvent: true });
    const { index, point, tile, out } = await editor.locals();
    assert.deepEqual([index.value, index.type, index.variablesReference], ['454', 'int', 0]);
    assert.deepEqual(await editor.values(point), { x: '454', y: '-454' });
    assert.equal(tile.indexedVariables, 128);
    assert.deepEqual(await editor.values(tile, { filter: 'indexed', start: 70, count: 2 }), { '[70]': '454', '[71]': '455' });
    assert.match(out.value, /^0x/);
    const input = await editor.evaluate('*in@512');
    const { '[511]': last } = await editor.unfold(input, { start: 511, count: 100, format: { hex: true } });
    assert.deepEqual([last.value, await editor.value(last.evaluateName)], ['0x1ff', '511']);
    assert.equal((await editor.evaluate('point.y', 'hover')).result, '-454');
    await assert.rejects(editor.evaluate('index++', 'hover'), /doesn't assign/);
    await assert.rejects(editor.evaluate('missing'), /No symbol "missing"/);
    const { targets } = await editor.ask('completions', { text: 'doub', column: 5, frameId: editor.frames[0].id });
    assert.ok(targets.some(({ label }) => label === 'doubled'));
    assert.ok('exec' in (await editor.unfold(await editor.scope('Registers'))));

    assert.equal((await editor.set(await editor.scope('Locals'), 'doubled', 'index + 1')).value, '455');
    await editor.event('invalidated');
    assert.equal((await editor.set(point, 'y', '0')).value, '0');
    await editor.finish();
    assert.equal(editor.output.stdout, 'result 909\n');
    await assert.rejects(editor.unfold(point), /has run since/);
  },

  async lanes(editor) {
    await editor.begin({ args: ['crowd'] }, () => editor.breakAt('crowd'));
    await editor.stopped('breakpoint', 'crowd');
    const names = async () => (await editor.ask('threads')).threads.map(({ name }) => name);
    const listed = await names();
    assert.equal(listed.filter((name) => name.startsWith('crowd: ')).length, 32);
    assert.equal(listed.at(-1), '1968 more waves');
    for (const { id } of (await editor.ask('threads')).threads) await editor.ask('stackTrace', { threadId: id });

    const chosen = await editor.evaluate('focus block 400 thread 70', 'repl');
    assert.equal(chosen.result, 'crowd: block 400, thread 70 (lane 6)');
    await editor.stopped('goto', 'crowd');
    assert.ok((await names()).includes(chosen.result));
    await editor.evaluate('lane 7', 'repl');
    await editor.stopped('goto', 'crowd');
    assert.equal(await editor.value('blockIdx.x * 1000 + threadIdx.x'), '400071');
    await editor.set(await editor.scope('GPU thread'), 'blockIdx', '9');
    await editor.stopped('goto', 'crowd');
    const { blockIdx, threadIdx, lane } = await editor.values(await editor.scope('GPU thread'));
    assert.deepEqual([blockIdx, threadIdx, lane], ['9', '71', '7']);
    await assert.rejects(editor.ask('focus', { lane: 64 }), /Lane 64 does not exist/);
    await assert.rejects(editor.ask('focus', { block: [500, 0, 0] }), /outside the grid/);

    await editor.breakAt({ at: 'store', condition: ONE });
    await editor.move('continue', 'breakpoint', 'store');
    const { 'lane 9': other } = await editor.unfold(await editor.scope('Lanes'));
    assert.deepEqual([other.value, (await editor.values(other)).index], ['thread 73', '457']);
  },

  async breakpoints(editor) {
    await editor.begin({}, async () => {
      await editor.breakAt({ at: 'load', condition: 'index < 2', logMessage: 'in[{index}] is {in[index] + 10}' });
      await editor.ask('setFunctionBreakpoints', { breakpoints: [{ name: 'twice', condition: 'number == 1' }] });
    });
    await editor.stopped('function breakpoint', 'twice');
    assert.equal(editor.output.console, 'in[0] is 10\nin[1] is 11\n');
    await editor.ask('setFunctionBreakpoints', { breakpoints: [] });
    await editor.watch({ name: 'out[1]', frameId: editor.frames[1].id });
    await editor.move('continue', 'data breakpoint');
    assert.match(editor.output.console, /out\[1\] changed from 0 to 2\./);
    assert.equal(await editor.value('index'), '1');
    await editor.ask('setDataBreakpoints', { breakpoints: [] });
    assert.equal(await editor.finish(), 0);
  },

  async console(editor) {
    await editor.begin({ stopOnEntry: true, record: true });
    await editor.stopped('entry', 'main');
    assert.match(await editor.type(`tbreak twice if ${ONE}`), /pending/);
    assert.equal((await editor.breakpoint('new')).verified, false);
    await editor.typeAndStop('continue', 'breakpoint', 'twice');
    assert.equal((await editor.breakpoint('changed')).line, line('twice'));
    await editor.breakpoint('removed');
    assert.match(await editor.type('info lanes 6'), /\* 6 +A/);
    await editor.type('up');
    assert.equal(await editor.type('index'), '454');
    await editor.type('down\ndisplay threadIdx.x');
    await editor.typeAndStop('finish', 'step', 'call');
    assert.match(editor.output.console, /Value returned is \$1 = 908/);
    editor.output.console = '';
    await editor.move('next', 'step', 'store');
    assert.equal(editor.output.console, '1: threadIdx.x = 70\n');
    await editor.typeAndStop('reverse-next', 'step', 'call');
    await editor.typeAndStop('cuda thread 71', 'goto', 'call');
    assert.equal(await editor.value('index'), '455');
    assert.equal(await editor.finish(), 0);
  },

  async machine(editor) {
    await stopInOneThread(editor, 'store');
    const words = async ({ memoryReference }, offset, count) => {
      const { data, unreadableBytes } = await editor.ask('readMemory', { memoryReference, offset, count });
      return [[...new Int32Array(Uint8Array.from(Buffer.from(data, 'base64')).buffer)], unreadableBytes];
    };
    const locals = await editor.locals();
    assert.deepEqual(await words(locals.in, 510 * 4, 100), [[510, 511], 92]);
    assert.deepEqual(await words(locals.tile, 70 * 4, 4), [[454], 0]);
    assert.deepEqual(await words(locals.point, 0, 8), [[454, -454], 0]);
    await editor.ask('writeMemory', { memoryReference: locals.doubled.memoryReference, data: 'BwAAAA==' });
    assert.equal(await editor.value('doubled'), '7');

    const memoryReference = editor.frames[0].instructionPointerReference;
    const range = { memoryReference, instructionOffset: -2000, instructionCount: 2010 };
    const { instructions } = await editor.ask('disassemble', range);
    assert.equal(instructions.length, 2010);
    assert.equal(instructions[0].presentationHint, 'invalid');
    assert.deepEqual([instructions[2000].address, instructions[2000].line], [memoryReference, line('store')]);
    assert.ok(instructions.slice(1990).every(({ instruction }) => /^[a-z]+_/.test(instruction)));
    await editor.move('next', 'step', 'store', { granularity: 'instruction' });
    assert.equal(editor.frames[0].instructionPointerReference, instructions[2001].address);
    const breakpoints = [{ instructionReference: instructions[2003].address, condition: ONE }];
    await editor.ask('setInstructionBreakpoints', { breakpoints });
    await editor.move('continue', 'instruction breakpoint');
    assert.equal(editor.frames[0].instructionPointerReference, instructions[2003].address);
  },

  async fault(editor) {
    await editor.begin({ args: ['overrun'] });
    const { threadId } = await editor.stopped('exception', 'overrun');
    const { exceptionId, description } = await editor.ask('exceptionInfo', { threadId });
    assert.equal(exceptionId, 'SIGSEGV');
    assert.match(description, /2,?048/);
    assert.deepEqual([(await editor.locals()).index.value, await editor.value('threadIdx.x')], ['512', '5']);
    await editor.move('continue', 'exception');
    assert.equal(await editor.finish(), 128 + 6);
  },

  async failed_call(editor) {
    await editor.begin({ args: ['refused'] }, () => editor.ask('setExceptionBreakpoints', { filters: ['hiperr'] }));
    const { threadId } = await editor.stopped('exception');
    assert.equal((await editor.ask('exceptionInfo', { threadId })).exceptionId, 'hipErrorInvalidDevice');
    assert.equal(editor.frames.at(-1).line, line('refused'));
  },

  async backwards(editor) {
    await stopInOneThread(editor, 'store', { record: true });
    await editor.move('stepBack', 'step', 'call');
    await editor.breakAt({ at: 'load', condition: ONE });
    await editor.move('reverseContinue', 'breakpoint', 'load');
    assert.equal(await editor.value('index'), '454');
    assert.equal(await editor.finish(), 0);
    assert.equal(editor.output.stdout, 'result 908\n');
  },

  async pause(editor) {
    await editor.begin({ args: ['spin'], stopOnEntry: true });
    await editor.stopped('entry', 'main');
    await editor.ask('continue', { threadId: editor.threadId });
    await editor.until(() => editor.output.stdout === 'spinning\n');
    await assert.rejects(editor.ask('stackTrace', { threadId: editor.threadId }), /running/);
    await editor.move('pause', 'pause');
    const wave = (await editor.ask('threads')).threads.find(({ name }) => name.startsWith('spin: '));
    const [frame] = (await editor.ask('stackTrace', { threadId: wave.id })).stackFrames;
    assert.equal(frame.name, 'spin');
    await editor.ask('setExpression', { expression: '*flag', value: '1', frameId: frame.id });
    assert.equal(await editor.finish(), 0);
  },
});
