// Microsoft's client for the Debug Adapter Protocol, with the steps that the scenarios share.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { DebugClient } = require('@vscode/debugadapter-testsupport');

const { LANEDB, PROGRAM, SOURCE } = process.env;

/** The number of the line of the source that ends in `@marker`. */
function line(marker) {
  return fs.readFileSync(SOURCE, 'utf8').split('\n').findIndex((text) => text.endsWith(`@${marker}`)) + 1;
}

class Editor extends DebugClient {
  output = { stdout: '', stderr: '', console: '' };
  #events = [];
  #wake = () => {};

  constructor() {
    super(LANEDB, 'dap', 'lanedb', {}, true);
    for (const name of ['initialized', 'stopped', 'continued', 'breakpoint', 'exited', 'terminated', 'invalidated', 'output']) {
      this.on(name, (event) => {
        if (name === 'output') this.output[event.body.category] += event.body.output;
        else this.#events.push(event);
        this.#wake();
      });
    }
  }

  get adapter() {
    return this._adapterProcess;
  }

  /** Microsoft's client takes every message that isn't an event for a response. */
  dispatch(text) {
    const { type, seq, command, arguments: args } = JSON.parse(text);
    if (type !== 'request') return super.dispatch(text);
    const success = Boolean(this[command]);
    this[command]?.(args);
    const response = { seq: 0, type: 'response', request_seq: seq, command, success, message: 'none here', body: {} };
    const body = JSON.stringify(response);
    this.adapter.stdin.write(`Content-Length: ${body.length}\r\n\r\n${body}`);
  }

  async ask(command, args) {
    return (await this.send(command, args)).body;
  }

  async until(holds) {
    while (!holds()) await new Promise((wake) => (this.#wake = wake));
  }

  /** Takes the oldest event with this name, waiting for one if need be. */
  async event(name) {
    const index = () => this.#events.findIndex(({ event }) => event === name || event === 'terminated');
    await this.until(() => index() >= 0);
    const [{ event, body }] = this.#events.splice(index(), 1);
    assert.equal(event, name);
    return body;
  }

  /** Starts a session. `configure` sets its breakpoints, and what it returns is returned. */
  async begin(launch, configure = async () => {}, abilities = {}) {
    this.abilities = await this.ask('initialize', { adapterID: 'lanedb', pathFormat: 'path', ...abilities });
    await this.event('initialized');
    await this.ask(launch.pid || launch.core ? 'attach' : 'launch', { program: PROGRAM, ...launch });
    const configured = await configure();
    await this.configurationDoneRequest();
    return configured;
  }

  /** Replaces the line breakpoints. Each is a marker, or an object with one as `at`. */
  async breakAt(...wanted) {
    const rules = wanted.map((one) => (typeof one === 'string' ? { at: one } : one));
    const breakpoints = rules.map(({ at, ...rest }) => ({ line: line(at), ...rest }));
    return (await this.ask('setBreakpoints', { source: { path: SOURCE }, breakpoints })).breakpoints;
  }

  /** Waits for a stop, and checks its reason and, if a marker is given, its place. */
  async stopped(reason, marker) {
    const stop = await this.event('stopped');
    assert.equal(stop.reason, reason, JSON.stringify(stop));
    this.threadId = stop.threadId;
    this.frames = (await this.ask('stackTrace', { threadId: stop.threadId })).stackFrames;
    if (marker) assert.deepEqual([this.frames[0].source.path, this.frames[0].line], [SOURCE, line(marker)]);
    return stop;
  }

  async move(command, reason, marker, args = {}) {
    await this.ask(command, { threadId: this.threadId, ...args });
    return this.stopped(reason, marker);
  }

  /** Clears the line breakpoints, runs the program to its end, and gives its exit code. */
  async finish() {
    await this.breakAt();
    await this.ask('continue', { threadId: this.threadId });
    const { exitCode } = await this.event('exited');
    await this.event('terminated');
    return exitCode;
  }

  evaluate(expression, context = 'watch') {
    return this.ask('evaluate', { expression, context, frameId: this.frames[0].id });
  }

  /** Types in the debug console, and gives the answer. */
  async type(text) {
    return (await this.evaluate(text, 'repl')).result;
  }

  /** Types a command that runs the program, and waits for the one stop that it ends in. */
  async typeAndStop(text, reason, marker) {
    await this.type(text);
    await this.event('continued');
    return this.stopped(reason, marker);
  }

  /** Waits for an event about a breakpoint, and checks its reason. */
  async breakpoint(reason) {
    const event = await this.event('breakpoint');
    assert.equal(event.reason, reason, JSON.stringify(event));
    return event.breakpoint;
  }

  async value(expression) {
    return (await this.evaluate(expression)).result;
  }

  async scope(name) {
    return (await this.ask('scopes', { frameId: this.frames[0].id })).scopes.find((scope) => scope.name === name);
  }

  /** The rows of a scope or a variable, by name. */
  async unfold({ variablesReference }, args = {}) {
    const { variables } = await this.ask('variables', { variablesReference, ...args });
    return Object.fromEntries(variables.map((variable) => [variable.name, variable]));
  }

  async values(parent, args) {
    const rows = Object.values(await this.unfold(parent, args));
    return Object.fromEntries(rows.map(({ name, value }) => [name, value]));
  }

  async locals() {
    return this.unfold(await this.scope('Locals'));
  }

  set({ variablesReference }, name, value) {
    return this.ask('setVariable', { variablesReference, name, value });
  }

  async watch(what, rules = {}) {
    const { dataId } = await this.ask('dataBreakpointInfo', what);
    const { breakpoints } = await this.ask('setDataBreakpoints', { breakpoints: [{ dataId, ...rules }] });
    assert.equal(breakpoints[0].verified, true, breakpoints[0].message);
  }
}

/** Runs the scenario that the command line names. The adapter must then end by itself, with status 0. */
async function play(scenarios) {
  const editor = new Editor();
  // Node ends quietly when nothing is left to wait for, as when the adapter has died under a request.
  process.exitCode = 1;
  await editor.start();
  const ended = new Promise((resolve) => editor.adapter.on('exit', resolve));
  try {
    await scenarios[process.argv[2]](editor, ended);
    if (editor.adapter.exitCode === null) await editor.disconnectRequest();
    assert.equal(await ended, 0);
    process.exit(0);
  } catch (error) {
    console.error(error, editor.output);
    process.exit(1);
  }
}

module.exports = { assert, line, play, PROGRAM, SOURCE };
