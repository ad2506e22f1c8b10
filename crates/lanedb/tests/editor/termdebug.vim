" Vim's Termdebug: sets a breakpoint from the source, stops in a kernel, and evaluates there. Writes what it saw to `seen`.
packadd termdebug
let g:termdebugger = [$LANEDB, '-nx']

function Await(Holds)
  while !a:Holds()
    sleep 100m
  endwhile
endfunction

function Signs(name)
  return filter(sign_getplaced(bufnr($SOURCE), {'group': '*'})[0].signs, {_, sign -> sign.name =~ a:name})
endfunction

function Play(timer)
  execute 'edit' fnameescape($SOURCE)
  execute 'Termdebug' fnameescape($PROGRAM)
  Source
  call cursor($LINE, 1)
  Break
  Run
  call Await({-> !empty(Signs('debugPC')) && !empty(Signs('debugBreakpoint'))})
  let seen = ['stopped at ' . Signs('debugPC')[0].lnum]
  call TermDebugSendCommand('lane 7')
  call Await({-> join(map(range(1, 30), {_, row -> term_getline(term_list()[0], row) . term_getline(term_list()[-1], row) . term_getline(term_list()[1], row)})) =~ 'lane 7 ('})
  Evaluate threadIdx.x % 64
  call Await({-> execute('messages') =~ '% 64": \d'})
  call add(seen, matchstr(execute('messages'), 'threadIdx.x % 64": \d\+'))
  Over
  call Await({-> !empty(Signs('debugPC')) && Signs('debugPC')[0].lnum != $LINE})
  call writefile(seen + ['stepped to ' . Signs('debugPC')[0].lnum], 'seen')
  qall!
endfunction

autocmd VimEnter * ++nested call Play(0)
