;; Emacs's gdb-mi, as M-x gdb starts it: stops in a kernel, and prints its windows.  -*- lexical-binding: t -*-
(require 'gdb-mi)

(defun window-text (kind)
  (with-current-buffer (gdb-get-buffer-create kind) (buffer-substring-no-properties (point-min) (point-max))))

(defun await (holds)
  (while (not (funcall holds)) (accept-process-output nil 0.2)))

(defun await-text (kind pattern)
  (await (lambda () (string-match-p pattern (window-text kind)))))

(defun type-line (line)
  (with-current-buffer gud-comint-buffer
    (goto-char (point-max))
    (insert line)
    (comint-send-input)))

(gdb (combine-and-quote-strings (list (getenv "LANEDB") "-nx" "-i=mi" (getenv "PROGRAM"))))
(await (lambda () (and gdb-main-file (not gdb-handler-list))))
(mapc #'gdb-get-buffer-create '(gdb-locals-buffer gdb-stack-buffer gdb-threads-buffer gdb-breakpoints-buffer))
(type-line (format "break reduce.hip:%s if blockIdx.x == 3 && threadIdx.x == 70" (getenv "LINE")))
(await-text 'gdb-breakpoints-buffer "PENDING")
(type-line "run")
(await-text 'gdb-locals-buffer "index +838")
(await-text 'gdb-stack-buffer "reduce")
(princ (mapconcat #'window-text '(gdb-locals-buffer gdb-stack-buffer gdb-threads-buffer gdb-breakpoints-buffer) "\n"))
;; Emacs runs in non-stop mode, where a stop leaves the console with the thread that it had.
(type-line (format "thread %s" gdb-thread-number))
(type-line "lane 7")
(await-text 'gdb-locals-buffer "index +839")
(princ "followed the lane\n")
