// A scenario for programs/editor/kernel.py. The program is Python.
const { assert, play } = require('./editor');

play({
  async kernel(editor) {
    const launch = { args: [process.env.SOURCE], env: { NUMBA_OPT: '0', NUMBA_EXTEND_VARIABLE_LIFETIMES: '1' } };
    const log = { at: 'add', condition: 'index < 2', logMessage: 'term {index} is {term}' };
    const [pending] = await editor.begin(launch, () => editor.breakAt({ at: 'term', condition: 'index == 3' }, log));
    assert.equal(pending.verified, false);
    await editor.stopped('breakpoint', 'term');
    assert.equal((await editor.event('breakpoint')).breakpoint.verified, true);
    assert.match(editor.output.console, /term 0 is 0\nterm 1 is 1\n/);

    const { values, total } = await editor.locals();
    assert.deepEqual([total.value, values.indexedVariables], ['5', 300]);
    assert.deepEqual(await editor.values(values, { start: 298, count: 9 }), { '[298]': '298', '[299]': '299' });
    assert.equal((await editor.evaluate('values[index]', 'hover')).result, '3');
    const { memoryReference } = await editor.evaluate('values[7]');
    const { data } = await editor.ask('readMemory', { memoryReference, count: 8 });
    assert.equal(Buffer.from(data, 'base64').readDoubleLE(), 7);
    const here = { memoryReference: editor.frames[0].instructionPointerReference, instructionCount: 1 };
    assert.equal((await editor.ask('disassemble', here)).instructions[0].line, editor.frames[0].line);
    assert.equal((await editor.set(values, '[3]', '1000')).value, '1000');

    await editor.breakAt();
    await editor.ask('setFunctionBreakpoints', { breakpoints: [{ name: 'square' }] });
    await editor.move('continue', 'function breakpoint', 'square');
    assert.equal(await editor.value('number'), '1000');
    await editor.ask('setFunctionBreakpoints', { breakpoints: [] });
    await editor.move('stepOut', 'step', 'term');
    await editor.move('next', 'step', 'add');
    await editor.watch({ variablesReference: (await editor.evaluate('values')).variablesReference, name: '[200]' }, { accessType: 'read' });
    await editor.move('continue', 'data breakpoint', 'term');
    assert.equal(await editor.value('index'), '200');
    await editor.ask('setDataBreakpoints', { breakpoints: [] });
    assert.equal(await editor.finish(), 0);
    assert.equal(editor.output.stdout, 'total 9955041.0\n');
  },
});
