### errand in English. A test fails if a message is missing from a catalogue, or is not used.

## The panes

pane-chat = Chat
pane-page = Page
pane-tasks = Tasks
pane-runs = Runs
pane-inbox = Inbox
pane-settings = Settings

## Around the panes

frame-window-too-small = This window is too small. errand needs { $width }x{ $height }.
frame-listening-press-when = Listening. Press { $key } when you are done.
frame-transcribing = Transcribing…
frame-daemon-stopped-errand = The daemon has stopped. errand reconnects when it is back.
frame-agent-asks = the agent asks
frame-script-asks = a script asks
frame-waiting = { $waiting } waiting
frame-connected = { $count } connected
frame-esc-clears = (Esc clears)
frame-lines-above = ↑ { $count } more lines (PgUp)
frame-lines-below = ↓ { $count } more lines (PgDn)

## What each command does, by its name

command-reply = reply to a script or the agent, or take over its page
command-complete = complete a slash command
command-save = save the proposal
command-save-as-task = make a task of the job, to repeat it with no model
command-try = run the proposal once, for real
command-edit-proposal = edit the proposal in $EDITOR
command-grant = grant what was blocked
command-stop = stop the work
command-pause = hold the agent before its next call
command-resume = let the agent go on
command-take-over = have the agent's page until you hand it back
command-discard = discard the proposal
command-send = send
command-new-line = break the line
command-older = an earlier request
command-newer = a later request
command-revise = change a task in plain words
command-ask = ask the model about the page
command-task = make a task, without the agent
command-watch-form = make a watch by filling in its fields
command-history = go through the agent's steps and their whole outputs
command-live-page = watch the agent's page
command-agents = watch, take over, stop or retry an agent of the swarm
command-rerun = run the job again from a step
command-memory = browse, edit and delete what the agent has learnt
command-workspace = choose the folder that tools work in
command-files = show the workspace's files
command-skills = list the skills
command-tool = call a tool in the workspace
command-tools = list the tools
command-undo-files = take back the last change to the workspace
command-undo-job = take back all that the last job did to files
command-new = begin another conversation
command-chats = switch conversation
command-rename = name this conversation
command-forget = remove this conversation
command-done = hand back, save the sign-in, or end the recording
command-delete-step = delete the step
command-note = add a note to the step
command-read-this = make the click a read, or back
command-fields = fill in the sign-in form
command-click = click, type or choose, by letters
command-pick = watch a value; while recording, read it
command-pick-list = the same, for a whole list
command-steps = go to the recorded steps, or back
command-watch = make a task of this page, in words
command-record = record steps on this page
command-record-window = record in a real browser window
command-drop-recording = discard the recording
command-view = picture or text
command-go = go to an address
command-back = back in the history
command-forward = forward in the history
command-reload = reload
command-press-enter = press Enter in the page
command-press = press a key in the page
command-close-tab = close this tab
command-keep-login = save this page's sign-in
command-close = close the page
command-undo = bring back what was deleted
command-approve = review an import or a repair
command-allow = grant what was blocked
command-renew-login = sign in again for its login
command-changes = see what has changed, and ignore lines
command-diff = see what this changed
command-run = run now
command-script = show its script and all its settings
command-group = group by tag, or not
command-fold = fold or unfold the group
command-edit = edit the script in $EDITOR
command-options = schedule, grants, alerts, browser
command-toggle = enable or disable
command-mark = mark, to act on several
command-delete = delete
command-versions = versions, diffs and rollback
command-sort = sort by the next column
command-last-run = show its last run
command-change = change it in plain words
command-mark-all = mark all that are shown
command-tag = give a tag
command-untag = take a tag away
command-state = show its state and baseline
command-reset = forget its state and baseline
command-export = write the tasks to a file
command-results = write results to a .csv or .jsonl
command-cancel = cancel the run
command-live = watch its page
command-scroll-detail = move in the log, or the list again
command-next-view = log, result, outline or picture
command-previous-view = the same, backwards
command-follow = pause the log, or follow it
command-next-match = the next match
command-previous-match = the previous match
command-see-to = act on it, or show its run
command-set = change it
command-unset = remove it, or restore its default
command-test = test the model or the channel
command-list-models = choose one of the provider's models
command-open = open a page to browse
command-login = sign in to a site, for tasks to use
command-import = read tasks from a file
command-restore = bring back the tasks that were last removed, here or by errand rm
command-install = install a tool package
command-import-mcp = add the MCP servers of another client
command-theme = choose a theme
command-service = have errand start with the system
command-talk = speak, until pressed again
command-copy = copy to the clipboard
command-filter = filter, or search
command-escape = clear the filter or the marks
command-up = up
command-down = down
command-top = first
command-bottom = last
command-page-up = scroll up
command-page-down = scroll down
command-next-pane = next pane
command-previous-pane = previous pane
command-chat = the chat
command-page = the page
command-tasks = the tasks
command-runs = the runs
command-inbox = alerts, and all that waits for you
command-settings = the settings
command-palette = all commands
command-help = this help
command-suspend = suspend
command-quit = quit; tasks go on running

## Key hints in the footer, which has 80 columns for all of them

hint-reply = reply
hint-complete = complete
hint-save = save
hint-save-as-task = save as task
hint-try = try
hint-edit = edit
hint-grant = grant
hint-stop = stop
hint-pause = pause
hint-resume = resume
hint-take-over = take over
hint-discard = discard
hint-send = send
hint-new-line = new line
hint-chats = chats
hint-done = done
hint-delete = delete
hint-note = note
hint-read-this = read this
hint-fill-in = fill in
hint-click = click
hint-pick = pick
hint-pick-list = pick list
hint-steps = steps
hint-make-watch = watch
hint-record = record
hint-view = view
hint-open = open
hint-back = back
hint-close-tab = close tab
hint-undo = undo
hint-approve = approve
hint-allow = allow
hint-sign-in = sign in
hint-changes = changes
hint-run = run
hint-script = script
hint-group = group
hint-fold = fold
hint-options = options
hint-on-off = on/off
hint-mark = mark
hint-versions = versions
hint-sort = sort
hint-cancel = cancel
hint-watch = watch
hint-scroll = scroll
hint-result-picture = result/picture
hint-pause-follow = pause/follow
hint-next = next
hint-change = change
hint-remove = remove
hint-test = test
hint-list-models = list models
hint-talk = talk
hint-filter = filter
hint-next-pane = next pane
hint-commands = commands
hint-help = help
hint-quit = quit
hint-letters = letters
hint-yes = yes
hint-no = no
hint-close = close
hint-answer = answer
hint-later = later
hint-choose = choose
hint-move = move
hint-ok = ok
hint-clear = clear
hint-next-field = next field
hint-older-newer = older/newer
hint-line = line
hint-ignore = ignore
hint-its-kind = its kind
hint-compare-from = compare from
hint-all-lines = all lines
hint-picture = picture

## What a command asks for

argument-task-and-what-to = task and what to change
argument-question = question
argument-request = request
argument-step = step
argument-name-and-its-arguments = name and its arguments as json
argument-name = name
argument-note = note
argument-address = address
argument-key-such-as-escape = key, such as escape
argument-what-to-change = what to change
argument-tag = tag
argument-file = file
argument-zip = zip

## Dialogs

dialog-nothing-fits = {"  "}Nothing fits.
dialog-are-you-sure = Are you sure?
dialog-type-say-what = Type { $answer }; or say what to do instead.
dialog-asks = { $asker } asks
dialog-in-full = In full:{" "}
dialog-have-system-start = Have the system start errand, so that schedules outlive a reboot?
dialog-copied = Copied { $what }.
dialog-commands = Commands
dialog-keys-in-ctrl = Keys in { $pane } (^ is Ctrl)
dialog-dark-light-by = dark or light, by the terminal's background
dialog-in-use = in use
dialog-theme = Theme

## Questions of the agent and of scripts

question-allow-calls =
    { $count ->
        [one] Allow this call?
       *[other] Allow these { $count } calls?
    }
question-agent = The agent
question-script = A script
question-answers-for-one = yes, no, always
question-answers-for-many = yes, no, always, or the numbers to allow

## What was copied, after dialog-copied

copy-address = the address
copy-script = the script
copy-alert = the alert
copy-result = the result
copy-error = the error
copy-answer = the last answer
copy-value = the value

## Column titles

column-when = WHEN
column-what = WHAT
column-task = TASK
column-name = NAME
column-tags = TAGS
column-state = STATE
column-next = NEXT
column-changed = CHANGED
column-trend = TREND
column-last-change = LAST CHANGE OR RESULT
column-status = STATUS
column-took = TOOK
column-result = RESULT
column-agent = AGENT
column-after = AFTER
column-step = STEP
column-page = PAGE
column-spent = SPENT

## The demo. Its request must be one that errand understands with no model.

demo-greeting = This is the demo: a small shop on this machine, whose price keeps falling. Press Enter to send the request below.
demo-request = Tell me when this drops below $20, check every 4 seconds: { $url }

## Chat

chat-greeting =
    {"*"}*Describe a web chore**, with its address:

        tell me when shop.example.com/kettle drops below $20

    Or send **just an address**, to open it here, point at what to watch, sign in or record steps.

    Watching a price, stock, a list or a page needs no model. With one from Settings, it does other chores too, and jobs right now. Type `/` for commands.
chat-key-grants = { $key } does that.
chat-untitled = new conversation
chat-remove-conversation-tasks = Remove the conversation "{ $title }"? Its tasks stay.
chat-which-page-give = Which page? Give its address, as in /record shop.example.
chat-unread = * unread
chat-new-conversation = + new conversation
chat-conversations = Conversations
chat-more-above = ↑ more (PgUp)
chat-more-below = ↓ more (PgDn)
chat-working = Working…
chat-agent-needs-your = The agent needs your approval ({ $key })
chat-paused-after-step = Paused after step { $step }. Type to steer it
chat-working-step-type = Working: step { $step }, { $spent }. Type to steer it
chat-save-with-say = Save it with { $key }, or say what to change
chat-request = Request
chat-on-host = {" "}· on { $host }
chat-unread-elsewhere = {" "}· { $unread } unread elsewhere
chat-all-sites-allowed = {" "}all sites allowed{" "}
chat-watch-price-stock = Watch price, stock, items, page, value, text or up. The rest may stay empty.
chat-give-task-change = Give the task and the change, as in /revise kettle below $15.
chat-discarded = Discarded.
chat-cannot-done-just = /{ $name } cannot be done just now.
chat-there-no-command = There is no command /{ $name }. Type / to see them.
chat-about-which-page = About which page? Put its address in the question, or /open it first.
chat-watch-list-i = watch the list that I picked
chat-watch-what-i = watch what I picked
chat-do-what-i = do what I recorded
chat-chat-still-working = The chat is still working. Wait, or stop it there with Esc.
chat-saved-with-schedule = Saved { $name }. It runs { $when }; Tasks ({ $tasks_key }) shows how it is doing.
chat-saved-manual = Saved { $name }. It has no schedule; run it from Tasks ({ $tasks_key }).
chat-not-understood-left = Not understood, and left out: { $unknown }.

## One request for several pages

batch-name = Name
batch-page = Page
batch-state = State
batch-trial = Trial
batch-pages-ready = { $ready } of { $count } pages are ready.
batch-none-ready = No page is ready
batch-save = Save these { $count } tasks?
batch-needs = it needs { $grants }
batch-not-tried = not tried, because { $reason }
batch-ready = ready
batch-left-out = left out

## The agent's jobs

job-by-screenshot = (by screenshot){" "}
job-replanning = (replanning){" "}
job-page-before-step =
    The page before this step:
    { $outline }
job-steps-latest-first = Steps, the latest first; /rerun STEP runs it again from one
job-agent-taken-no = The agent has taken no steps in this conversation.
job-which-job = Of which job?
job-from-which-step = From which step? Give its number, as in /rerun 3.
job-agent-hands-page = The agent hands its page over when its present call has ended.

## Swarms

swarm-title = Swarm (/agents)
swarm-needs-you = needs you
swarm-last-job-had = The last job had one agent. Add --mode swarm to a request for several.
swarm-agents = Agents
swarm-steps = steps
swarm-go-through-steps = go through its steps
swarm-watch = watch
swarm-watch-page = watch its page
swarm-take-over = take over
swarm-have-page-until = have its page until you hand it back
swarm-stop = stop
swarm-stop-skip-what = stop it, and skip what waits for it
swarm-retry = retry
swarm-run-again-what = run it again, and what waits for it

## Workspaces

workspace-files-shows-more = /files shows more
workspace-once-job-over = , once this job is over
workspace-chosen = The workspace is { $folder }{ $when }. /files shows it, and /tools what can be done in it.
workspace-folder-errand-was = the folder that errand was started in
workspace-another = + another
workspace-type-path = type its path
workspace-title = Workspace
workspace-conversation-no-workspace = This conversation has no workspace. Choose a folder with /workspace.

## Tools and skills

tools-gave-no-output = It gave no output.
tools-run = Run { $tool }?
tools-add-these-servers = Add these servers, and run their programs?
tools-installed = Installed { $tool }
tools-saved = Saved { $name }: { $state }
tools-title = Tools
tools-skills = Skills

## Page

page-the-agent = the agent
page-tabs = tab { $count } of { $count }
page-none =
    No page is open. Press { $key } and give an address.

    You can then browse it, sign in, point at what to watch, or record steps.
page-opening-page = Opening the page…
page-sign-in-fills = Sign in ({ $fill } fills in the form), then press { $done } to save the login { $name }.
page-press-hand-page = { $reason }. Press { $key } to hand the page back.
page-watching-esc-goes = Watching { $whose }. Esc goes back.
page-window-closed-press = The window is closed. Press { $key } to make the task.
page-page-closed-press = The page has closed. Press { $key } to open another.
page-more-lines = {" "}↓ { $below } more lines{" "}
page-recording-steps =
    { $count ->
        [one] ● Recording, { $count } step
       *[other] ● Recording, { $count } steps
    }
page-what-you-do = What you do on the page shows here.
page-text = Text
page-password-goes-vault = A password goes to the vault, and never into the script.
page-ctrl-j-breaks = Ctrl+J breaks the line.
page-back-on-page = Back on the page, Enter sends the form.
page-fill-in-form = Fill in the form
page-type = Type
page-chosen = chosen
page-frame-not-loaded = That frame has not loaded.
page-frame = (frame { $text })
page-link = link
page-button = button
page-recording-under-way = A recording is under way. End it first, or use :drop-recording.
page-run = a run of { $task }
page-paused-run = a paused run
page-paused = Paused
page-locator-command = Locator or command
page-answer = Answer
page-page-was-closed = The page was closed, and its recording with it. Record it again.
page-run-over = The run is over.
page-start-of-request = tell me when{" "}
page-close-page-lose = Close the page, and lose the recording?
page-ending-advice = Empty tells you when what you marked changes. Or say "until 'Sold out' disappears", "when it drops below $20", "about new items", and how often.
page-make-task-recording = Make a task of the recording
page-then-tell-me = Then tell me
page-enter-accepts-esc = Enter accepts, Esc dismisses
page-page-asks = The page asks

## Recorded steps

step-go = go to { $url }
step-click = click { $it }
step-double-click = double-click { $it }
step-type = type "{ $text }" in { $it }
step-type-secret-in = type a secret in { $it }
step-ask-for-code = ask for the code for { $it }
step-press = press { $key }
step-check = check { $it }
step-uncheck = uncheck { $it }
step-choose = choose "{ $option }" in { $it }
step-scroll-px = scroll { $pixels } px
step-read = read { $it }
step-read-list = read the list of { $it }
step-accept-dialog = accept its dialog
step-download = download
step-in-new-tab = in a new tab

## Tasks

tasks-marked = { $count } marked
tasks-edit-kept = { $error } Your edit is kept: press { $key } to go on.
tasks-wrote = Wrote { $file }.
tasks-cannot-write-give = Cannot write { $file }: { $error }. Give another name.
tasks-deleted-press-undo = Deleted { $which }. Press { $key } to undo.
tasks-forget-state-baseline = Forget the state and the baseline of { $which }?
tasks-there-already-give = { $file } is there already. Give another name.
tasks-grant = Grant { $task } { $grant }?
tasks-approve-repair = Approve this repair of { $name }?
tasks-approve-enable = Approve and enable { $name }?
tasks-current = current
tasks-versions-enter-rolls = Versions of { $task }; Enter rolls back to one
tasks-brought-back = Brought back.
tasks-state = State of { $task }
tasks-each-waits-for = Each waits for your approval in the Inbox ({ $key }).
tasks-import = Import
tasks-granted-press-run = Granted { $name } { $grant }. Press { $key } to run it.
tasks-approved = Approved { $name }.
tasks-rolled-back = { $name } is { $origin }.
tasks-next-run-as = The next run of { $name } is as its first.
tasks-saved-marked-tasks = Saved the { $count } marked tasks.
tasks-saved = Saved { $name }.
tasks-approve-enable-below = Approve and enable the { $count } below? They only read their own pages.
tasks-others-wait-for = The others wait for your approval in the Inbox.
tasks-no-tasks-yet = No tasks yet. Describe one in the chat ({ $key }), or bring yours along with :import.
tasks-no-task-fits = No task fits the filter.
tasks-failing = failing
tasks-need-you = need you
tasks-running = running
tasks-ok = ok
tasks-idle = idle
tasks-by-changed = by changed
tasks-by-health = by health
tasks-by-next = by next
tasks-by-last = by last
tasks-no-tag = no tag

## Imports

import-imported =
    { $count ->
        [one] Imported { $names }, disabled until you approve it.
       *[other] Imported { $names }, disabled until you approve them.
    }
import-skipped =
    { $count ->
        [one] Skipped { $names }, which is here already.
       *[other] Skipped { $names }, which are here already.
    }
import-note = Note: { $note }.
import-empty = The file holds no tasks.

## The forms of a task

form-name = name
form-address = address
flag-watch = watch
flag-select = select
flag-label = label
flag-section = section
flag-variant = variant
flag-pages = pages
flag-filter = filter
flag-above = above
flag-below = below
flag-drop-by = drop-by
flag-rise-by = rise-by
flag-stock = stock
flag-matching = matching
flag-not-matching = not-matching
flag-only-if = only-if
flag-tell-of = tell-of
flag-min-change = min-change
flag-only-unseen = only-unseen
flag-keep-order = keep-order
flag-keep-noise = keep-noise
flag-tag = tag
flag-hours = hours
flag-jitter = jitter
flag-until-alert = until-alert
flag-once-per = once-per
flag-safe-to-repeat = safe-to-repeat
flag-channel = channel
flag-priority = priority
flag-tell-every-run = tell-every-run
flag-alert-title = alert-title
flag-alert-body = alert-body
flag-screenshot = screenshot
flag-ignore = ignore
flag-empty-ok = empty-ok
flag-write-to = write-to
flag-workspace = workspace
flag-input = input
form-schedule = schedule
form-grants = grants
form-quote-among-flags = A quote among the flags is never closed.
form-flags-go-at = Flags go at the end, each with its value, like --allow shop.example or --tag home.
form-in-chat-out = In the chat, --out names a file in the workspace. Give a name such as table.csv.
form-not-schedule-give = That is not a schedule. Give one like 15m, every weekday at nine, 0 9 * * 1-5 or manual.
form-grants-are-flags = Grants are flags, like --allow shop.example or --secret bank.
form-say-what-watch = Say what to watch: price, stock, items, page, value, text or up.
form-new-watch = A new watch
form-changes = it changes
form-you-will-notified = { $advice } You will be notified when { $condition }.
form-options-of-one = Options of { $name }
form-options-of-many = Options of { $count } tasks
form-next = Next: { $times }
form-each-takes-what = Each takes what its flag of `errand set` takes; a switch takes on. There is more below.

## The viewer of changes

changes-ignored = (ignored)
changes-changes = Changes of { $task }
changes-there-no-picture = There is no picture of both. A task keeps them with --screenshot.
changes-alerted = , alerted
changes-result = result { $compared } of { $count }{ $alert }
changes-ignoring-would-have = Ignoring { $pattern }. That would have silenced { $share }.
changes-line-ignored-already = This line is ignored already. The task's options have the patterns.
changes-line-cannot-ignored = This line cannot be ignored by itself: it is what the task watches, or has no constant words.
changes-no-result-yet = It has no result yet.
changes-result-before-one = The result before this one is no longer kept.
changes-result-baseline-so = This result is the baseline, so there is no change to show.
changes-lines-have-only = Its lines have only changed places.
changes-nothing-changed = Nothing has changed.
changes-past-alerts =
    { $count ->
        [one] { $silenced } of its { $count } past alert
       *[other] { $silenced } of its { $count } past alerts
    }

## Runs

runs-log-line = line { $line } of { $all }
runs-log-paused = paused, line { $line } of { $all }
runs-log-following = following
runs-view-log = Log
runs-view-result = Result
runs-view-outline = Outline
runs-view-picture = Picture
runs-nothing-in-log = Nothing in the log matches.
runs-no-runs-yet = No runs yet. Start one from Tasks ({ $key }).
runs-no-run-fits = No run fits the filter.
runs-run = Run { $id }
runs-no-outline = This run kept no outline. One that fails in the browser does.
runs-no-picture = This run kept no picture. One that fails does, and one of a task with --screenshot.

## One run

run-over-http = over HTTP, as { $reason }
run-in-browser = in the browser, as { $reason }
run-waiting-for = waiting for { $what }

## Inbox

inbox-take-over = take over
inbox-question = question
inbox-proposal = proposal
inbox-waits-in-chat = It waits in the chat to be saved or discarded.
inbox-repair = repair
inbox-site-changed-look = The site has changed. Look the repair over.
inbox-import = import
inbox-runs-once-you = It runs once you have looked it over.
inbox-blocked = blocked
inbox-sign-in = sign in
inbox-handed-back-goes = Handed back. It goes on.
inbox-nothing-yet-alerts = Nothing yet. Alerts land here, and all that needs your approval.
inbox-nothing-fits-filter = Nothing fits the filter.
inbox-waits = waits

## Settings: dialogs and forms

settings-no-setting-fits = No setting fits the filter.
settings-remove-from-vault = Remove { $label } from the vault?
settings-trying = Trying it…
settings-default = (default)
settings-relay = the relay of { $token }
settings-revoke-token = Revoke the token { $name }?
settings-stop-using = Stop using { $name }?
settings-forget-lesson = Forget this lesson?
settings-remove-package = Remove the package { $name }?
settings-mcp-servers = MCP servers
settings-not-shown-again =
    It is not shown again.

    { $token }
settings-token = The token { $name }
settings-models-test = The model's test
settings-providers-models = The provider's models
settings-saved-login-with =
    { $count ->
        [one] Saved the login { $name }, with { $count } cookie. Grant it with --login { $name }.
       *[other] Saved the login { $name }, with { $count } cookies. Grant it with --login { $name }.
    }
settings-renewed-login = Renewed the login { $name }.
settings-signing-in-went =
    Signing in went through: { $grant }
    Grant these together with the login { $name }?
settings-run-again-now = Run { $tasks } again now?
settings-unset = Unset: { $about }
settings-models-key = The model's key
settings-stored-encrypted = It is stored encrypted.
settings-another-model = Another model
settings-roles-can-then = Roles can then use it by its name.
settings-models-price = A model's price
settings-dollars-per-million = Dollars per million tokens, in and out, as in 0.25, 2.
settings-tags-channels = A tag's channels
settings-tasks-alerts-go = Its tasks' alerts go to these, as in phone, mail.
settings-new-secret = A new secret
settings-scripts-can-type = Scripts can type it on that site only.
settings-tool-package = A tool package
settings-zip-with-manifest = A ZIP with a manifest.json and a WASI module.
settings-what-you-have = What you have edited is never forgotten by itself.
settings-site-about-host = A site is about a host, a tool about its name, and a strategy or a split about a kind of job.
settings-lesson = A lesson
settings-share-page-with = Share the page with the token's integration. errand makes its databases in it.
settings-give-integrations-client = Give the integration's client id and its secret.
settings-make-public-integration = Make a public integration with the redirect address { $redirect }. To renew the last sign-in, leave all empty.
settings-address-signs-in = An address signs in if it must, or takes a header like Authorization: Bearer {"{"}{"{"}a-secret{"}"}{"}"}, and a command variables like KEY=value.
settings-mcp-server = An MCP server
settings-scopes-read-run = Scopes: read, run, relay; and with relay: evaluate, cookies, keyboard. No tasks means all.
settings-new-token = A new token
settings-browser-on-another = A browser on another machine
settings-kinds-grid-cdp = Kinds: grid and cdp. Only a trusted one gets secrets and logins.
settings-runs-at-once = Runs at once is a number.
settings-as-for-apprise = As for Apprise: tgram://BOT_TOKEN/CHAT_ID, matrixs://TOKEN@HOST/#ROOM, gotifys://HOST/TOKEN, pover://USER_KEY@APP_TOKEN, ntfy://TOPIC and others.
settings-new-channel = A new channel
settings-needs-program-apprise = This needs the program apprise: { $reason }.
settings-alerts-go-by = Alerts go by { $kind } to { $destination }.
settings-kinds-ntfy-webhook = Kinds: ntfy, webhook, slack and discord take an address; email a recipient and smtps://USER@HOST; command a command line.
settings-give-command-line = Give a command line, with its quotes closed.
settings-quote-never-closed = A quote is never closed.
settings-sign-in = Sign in
settings-page-opens-here = The page opens here. Its name is the site's, unless you give one.

## Settings: sections, of up to 9 columns

section-memory = Memory
section-alerts = Alerts
section-agent = Agent
section-look = Look
section-system = System
section-voice = Voice
section-spend = Spend
section-channels = Channels
section-tags = Tags
section-secrets = Secrets
section-logins = Logins
section-limits = Limits
section-keys = Keys
section-file = File
section-model = Model
section-roles = Roles
section-remote = Remote
section-browsers = Browsers
section-sites = Sites
section-packages = Packages
section-tools = Tools
section-spent = Spent
section-network = Network
section-named-model = Model { $name }

## Settings: rows. After a semicolon comes the default.

row-popups-true = popups; true
row-such-as-22 = such as 22:00-07:00
row-quiet-hours-machines = of the quiet hours; this machine's
row-for-each-task = for each task; 10
row-address-told-errand = an address that is told that errand is alive
row-auto-which-asks = auto, which asks before it shares a job
row-open-any-public = open any public site without asking; false
row-learn-from-jobs = learn from jobs; true
row-ui-alerts-as = of the UI and of alerts; as LANG says
row-path-chromium-one = the path of a Chromium; one is found
row-for-new-vault = for a new vault; keyring
row-model-file-whisper = a model file of whisper.cpp
row-command-whisper-cli = its command; whisper-cli
row-address-like-openais = or an address like OpenAI's /v1/audio/transcriptions
row-endpoints-whisper-1 = the endpoint's; whisper-1
row-such-as-en = such as en; it is guessed
row-writes-wav-file = writes a WAV to {"{"}file{"}"}; arecord, rec or pw-record
row-no-cap = no cap
row-add-channel = + add a channel
row-paste-url-telegram = paste a URL: Telegram, Matrix, ntfy…
row-add-by-kind = + add by kind
row-webhook-mail-command = a webhook, mail or a command
row-atom-feed = Atom feed
row-enable-remote-make = enable Remote, and make a token
row-channels = #{ $tag } channels
row-all = all
row-priority = #{ $tag } priority
row-route-tag = + route a tag
row-for-site = for { $site }
row-add-secret = + add a secret
row-sign-in-site = + sign in to a site
row-price = price of { $model }
row-dollars-per-million = dollars per million tokens, in and out
row-price-model = + price a model
row-config-file = config file
row-model = model
row-model-examples = such as { $example }
row-sign-in = sign-in
row-enter-signs-in = Enter signs in to ChatGPT
row-key = key
row-none = none
row-saved-encrypted = saved, encrypted
row-address = address
row-providers-own = the provider's own
row-guessed = guessed: { $provider }
row-unknown-choose-one = unknown: choose one
row-guessed-from-model = guessed from the model
row-provider = provider
row-images = images
row-screenshots-go-hosted = screenshots go to hosted providers
row-token-address = token address
row-openais = OpenAI's
row-codex-version = Codex version
row-latest-errand-knows = the latest that errand knows
row-add-model = + add a model
row-default-model = the default model
row-which-goes-first = { $model }, which goes first
row-http-api-false = the HTTP API; false
row-host-names-besides = host names besides localhost
row-token = token { $name }
row-make-token = + make a token
row-add-browser = + add a browser
row-on-another-machine = on another machine
row-sign-in-notion = + sign in to Notion
row-by-oauth-in = by OAuth, in place of a token
row-teach-lesson = + teach a lesson
row-can-sign-in = { $place }; Enter signs in
row-signed-in = { $place }, signed in
row-add-server = + add a server
row-may = { $version }; may { $may }
row-install-package = + install a package
row-total = total
row-no-model-been = no model has been called
row-backlog = { $count } waiting. { $error }

## Settings: the forms' fields

field-key = Key
field-name = Name
field-model = Model
field-price = Price
field-tag = Tag
field-channels = Channels
field-site = Site
field-value = Value
field-file = File
field-lesson = Lesson
field-level = Level
field-about = About
field-page = Page
field-token = Token
field-client-id = Client id
field-client-secret = Client secret
field-address-or-command = Address or command
field-header-or-variables = Header or variables
field-scopes = Scopes
field-tasks = Tasks
field-relay-hosts = Relay's hosts
field-expires-in = Expires in
field-kind = Kind
field-address = Address
field-runs-at-once = Runs at once
field-trusted = Trusted
field-goes-to = Goes to
field-mail-server = Mail server
field-token-or-password = Token or password

## Signing in by OAuth

oauth-title = Sign in to { $service }
oauth-address = Address
oauth-signed-in = Signed in to { $service }.
oauth-open-link = Open this link in a browser. It is in your clipboard too; if not, use `{ $command }`.
oauth-paste-if-elsewhere = If that browser is on another machine, it ends on an error page at { $redirect }. Paste that page's whole address here.
oauth-paste-as-port-is-taken = As another program has the port, the browser ends on an error page at { $redirect }. Paste that page's whole address here.

## Notion

notion-not-connected = not connected
notion-not-synced-yet = not synced yet
notion-synced = synced { $when }
notion-changes-send =
    { $count ->
        [one] { $synced }, { $count } change to send.
       *[other] { $synced }, { $count } changes to send.
    }

## Tokens, clients and browsers elsewhere

remote-until = { $scope }; until { $day }
remote-expired = { $scope }; expired { $day }
remote-drives-page = drives a page
remote-follows-events = follows events
remote-from-came = { $action } from { $peer }; came { $when }
remote-busy = { $busy } of { $count } busy
remote-trusted = , trusted

## Spend

spent-tokens-at-unknown = { $count } tokens at an unknown price

## The labels of a task's or a run's facts, of up to 10 columns

fact-trial-ok = Trial
fact-trial-failed = Trial
fact-name = Name
fact-page = Page
fact-written-by = Written by
fact-review = Review
fact-reads = Reads
fact-note = Note
fact-or-pick = Or pick
fact-or = Or
fact-may-do = May do
fact-model-asks = Model asks
fact-schedule = Schedule
fact-next = Next
fact-options = Options
fact-trial = Trial
fact-would-say = Would say
fact-baseline = Baseline
fact-last-run = Last run
fact-waiting = Waiting
fact-flagged = Flagged
fact-fetched = Fetched
fact-request = Request
fact-retry = Retry
fact-grants = Grants
fact-ignores = Ignores
fact-browser = Browser
fact-inputs = Inputs
fact-rows = Rows
fact-state = State
fact-script = Script
fact-repair = Repair
fact-it-may-do = It may do
fact-row = Row
fact-error = Error
fact-told-you = Told you
fact-because = Because
fact-kept = Kept
fact-no-alert = No alert
fact-alert = Alert
fact-not-sent = Not sent
fact-goal = Goal
fact-after = After
fact-result = Result
fact-reasoning = Reasoning
fact-call = Call
fact-workspace = Workspace
fact-use = Use
fact-folder = Folder

## A task's facts

detail-last-run = { $state }, { $when }: { $summary }
detail-waiting-for = for { $what }
detail-disabled = { $schedule } (disabled)
detail-keep-noise-undoes = { $noise } (--keep-noise undoes this)
detail-rows = { $count }, with { $columns }
detail-version = version { $number }, { $origin }
detail-waits-for-your = waits for your approval, untried; { $origin }
detail-unreviewed-with-model = unreviewed; with a model configured, approving has it reviewed

## A proposal's facts

proposal-say-have-write = say "{ $answer }" to have it write the script (three calls or more)
proposal-not-tried-yet = not tried yet, because { $reason }
proposal-failed = failed: { $error }
proposal-ok = ok: { $result }
proposal-set-by-first = set by the first run, not by the trial

## Who wrote a script

author-by = by { $author }
author-you-needs-no = you (needs no review)
author-built-in-recipe = the built-in { $name } recipe (needs no review)
author-errand-from-what = errand, from what you showed it (needs no review)
author-someone-else-was = someone else: it was imported, or proposed by another program
author-model = the model { $name }
author-approved-by = { $subject } approved by { $model }: { $reason }

## What a script may do

may-click = click
may-type = type
may-choose-options = choose options
may-drag = drag
may-upload-files = upload files
may-accept-dialogs = accept dialogs
may-read = read
may-act = It can { $actions } on { $hosts }.
may-only-reads-pages = It only reads pages on { $hosts }. It cannot click or type.
may-can-open-sensitive = It can open the sensitive pages under { $paths }.
may-can-type-secrets = It can type the secrets { $secrets }, each on its own site only.
may-signed-in-with = It is signed in with your saved login { $login }.
may-can-read-write = It can read and write files in { $folder }.
may-can-stop-ask = It can stop to ask you a question.
may-agent-does-with = The agent does it, with no script. It can click and type, and asks before a new site and before it buys, sends or deletes.

## When the user is notified. The clauses complete watch-alert.

watch-above = above { $limit }
watch-at-or-above = at or above { $limit }
watch-below = below { $limit }
watch-at-or-below = at or below { $limit }
watch-drops = drops
watch-rises = rises
watch-drops-by = drops by { $share } from the highest seen
watch-rises-by = rises by { $share } from the lowest seen
watch-or-script = { $condition }, or the script says so
watch-script-decides = the script says so
watch-result-changes = its result changes
watch-report-and-alert = You get a report of every run, and an alert when { $when }.
watch-report = You get a report of every run.
watch-alert = You are notified when { $when }.
watch-site-goes-down = the site goes down, and when it is back
watch-price = the price
watch-item-price = its price
watch-value = the value
watch-page = the page
watch-result = the result
watch-there-new-item = there is a new item
watch-within-limits = { $subject } is { $bounds }
watch-moves = { $subject } { $moves }
watch-it = it
watch-in-stock = { $product } is in stock
watch-out-stock = { $product } is out of stock
watch-has = { $subject } has { $words }
watch-lacks = { $subject } does not have { $words }
watch-changes = { $subject } changes
watch-price-moved-by = a price has moved by more than { $share }
watch-line-never-had = it has a line that it never had
watch-only-if = { $change }, if { $rule }

## Further clauses

rule-line-added = a line is added
rule-line-removed = a line is removed
rule-line-replaced = a line is replaced
rule-price-changes = the price changes
rule-comes-into-stock = it comes into stock
rule-sells-out = it sells out
rule-has = it has { $words }
rule-lacks = it does not have { $words }
rule-word-count = its word count is { $relation } { $limit }
rule-measure = its { $measure } is { $relation } { $limit }

## What has been learned to be noise

noise-rising-count-in = the rising count in "{ $example }"
noise-date-in = the date in "{ $example }"
noise-flip-between = the flip between "{ $first }" and "{ $second }"

## Schedules

schedule-manual = manual
schedule-cron = { $description } ({ $zone })
schedule-at-times = { $days } at { $times } ({ $zone })
schedule-on-weekdays = every { $days }
schedule-weekdays = Sunday Monday Tuesday Wednesday Thursday Friday Saturday
schedule-through = {" "}to{" "}
schedule-on-date = on day { $date } of every month
schedule-weeks =
    { $count ->
        [one] every week
       *[other] every { $count } weeks
    }
schedule-days =
    { $count ->
        [one] every day
       *[other] every { $count } days
    }
schedule-hours =
    { $count ->
        [one] every hour
       *[other] every { $count } hours
    }
schedule-minutes =
    { $count ->
        [one] every minute
       *[other] every { $count } minutes
    }
schedule-seconds =
    { $count ->
        [one] every second
       *[other] every { $count } seconds
    }

## A result on one line

result-lines = { $count } lines: { $first }
result-rows = { $count } rows: { $first }
result-items = { $number } items
result-new = { $count } new

## A change on one line

change-new = new: { $text }
change-gone = gone: { $text }
change-baseline = the baseline
change-unchanged-lines = { $count } unchanged lines
change-and-more = { $first } (and { $count } more)
change-moved-after = moved: { $line }, now after { $before }
change-moved-first = moved: { $line }, now first

## Alerts

alert-mended =
    The site changed, and the script was { $origin }.
    See `errand diff { $name }`, or undo it with `errand rollback { $name }`.
alert-repair-waits = The site changed. A repair needs your approval: `errand approve { $name }`.
alert-task-stopped = The task has now stopped; `errand enable { $name }` starts it again.
alert-check-row = Check whether this row went through: { $label }
alert-rows-skipped =
    { $count ->
        [one] The next run skips the { $count } row that finished.
       *[other] The next run skips the { $count } rows that finished.
    }
alert-schedule-paused = The schedule is paused. Check the site, then run `errand enable { $name }`.
alert-config-error = config.toml has an error
alert-config-last-good = Tasks and alerts go on with the last good config.
alert-config-none = No task can run until then.
alert-test = This is a test of the channel { $name }.
alert-task-proposed = Another program proposes this task. It needs your approval: `errand approve { $name }`.
alert-cut = (the rest is in `errand inbox`)
alert-more-lines-in-mail = And { $count } more lines, which { $command } shows.
alert-noise-learned = From now on, errand ignores { $noise }. To undo that: errand set { $name } --keep-noise
alert-fell = Down from { $old } to { $now }
alert-rose = Up from { $old } to { $now }
alert-take-over = Take over in errand, or with `errand answer { $id }`.
alert-answer = Answer in errand, or with `errand answer { $id }`.
alert-alerts-were-held = { $count } alerts were held back
alert-not-filled-fields = (Not filled: { $names }. The fields are { $fields }.)
alert-page-there-now =
    The page is there now.
    { $page }
alert-working-again = Working again.
alert-unfit = It ran, but { $doubt }. You will hear when the condition can be checked again.
alert-flagged =
    It ran, but { $doubt }. The baseline is kept, and you will hear when it is back. If this is normal for it, set --empty-ok.
    { $changes }
alert-failed = It failed, and you will hear when it works again. { $error }
alert-up-again = Up again
alert-down = Down: { $reason }
alert-words-appeared = { $words } is there
alert-words-gone = { $words } is gone
alert-in-stock = In stock
alert-out-stock = Out of stock
alert-stock-and-price = { $stock }. { $price }
alert-now = Now { $now }
alert-now-with-remarks = Now { $now } ({ $remarks })
alert-was = was { $old }
alert-limit = limit { $limit }
alert-also = Also: { $label }

## Reports of every run

report-site-up = The site is up.
report-site-down = The site is down: { $reason }
report-ran-gave-no = It ran, and gave no result.
report-none = none
report-yes = yes
report-no = no
report-more-lines =
    { $count ->
        [one] and { $count } more line
       *[other] and { $count } more lines
    }
report-price = The price is { $amount }{ $currency }.
report-in-stock = It is in stock.
report-out-stock = It is out of stock.
report-page-shows = The page shows { $words }.
report-page-does-not = The page does not show { $words }.
report-nothing-new-among = Nothing is new among { $all }.
report-new-among-but = { $new } new among { $all }, but none to tell of.

## Alerts about many tasks at once

outage-machine-seems-offline = This machine seems to be offline: { $tasks } cannot run
outage-browser-not-working = The browser is not working: { $tasks } cannot run
outage-on-cannot-reached = { $tasks } on { $host } cannot be reached
outage-not-working-for = { $host } is not working for { $tasks }
outage-login-expired-cannot = The login { $login } has expired: { $tasks } cannot run
outage-machine-online-again = This machine is online again
outage-browser-works-again = The browser works again
outage-host-recovered = { $host } works again
outage-login-works-again = The login { $login } works again
outage-all-tasks-have = { $what }: all tasks have recovered
outage-more-recovered-not = { $what }: { $recovered } more recovered, { $still_failing } not yet
outage-since-recovered = { $task } (since recovered)
outage-failing-again = { $task } (failing again)
outage-more = { $more } more

## Words that are stored in English. Each id is "stored-" and those words.

stored-queued = queued
stored-running = running
stored-ok = ok
stored-failed = failed
stored-refused = refused
stored-blocked = blocked
stored-timeout = timeout
stored-cancelled = cancelled
stored-interrupted = interrupted
stored-flagged = flagged
stored-mended = mended
stored-waiting = waiting
stored-unapproved = unapproved
stored-repair-waits = repair waits
stored-disabled = disabled
stored-retrying = retrying
stored-built-in = built in
stored-popups = popups
stored-the-UI-and-errand-inbox-follow = the UI, and errand inbox --follow
stored-new = new
stored-paused = paused
stored-skipped = skipped
stored-denied = denied
stored-change = change
stored-message = message
stored-failure = failure
stored-recovery = recovery
stored-healed = healed
stored-done = done
stored-question = question
stored-approval = approval
stored-digest = digest
stored-in-stock = in stock
stored-out-of-stock = out of stock
stored-up = up
stored-down = down
stored-the-words-are-there = the words are there
stored-the-words-are-not-there = the words are not there
stored-the-script-asked-to-notify = the script asked to notify
stored-the-condition-is-met = the condition is met
stored-the-condition-still-holds-and-you-have-been-told = the condition still holds, and you have been told
stored-there-is-no-new-item-to-tell-of = there is no new item to tell of
stored-the-condition-is-not-met = the condition is not met
stored-the-script-decides-and-had-nothing-to-say = the script decides, and had nothing to say
stored-the-first-result-is-the-baseline = the first result is the baseline
stored-a-rule-of-only-if-does-not-hold = a rule of --only-if does not hold
stored-the-change-is-not-of-a-kind-that-you-asked-for = the change is not of a kind that you asked for
stored-the-result-changed = the result changed
stored-the-result-is-the-same = the result is the same
stored-only-what-has-been-learned-to-be-noise-has-changed = only what has been learned to be noise has changed
stored-only-what-differs-between-two-loads-in-a-row-has-changed = only what differs between two loads in a row has changed
stored-only-order-spelling-relative-times-tracking-or-what-you-ignore-has-changed = only order, spelling, relative times, tracking or what you ignore has changed
stored-the-run-was-stopped = the run was stopped
stored-it-will-be-tried-again-first = it will be tried again first
stored-it-has-stopped-working = it has stopped working
stored-you-have-been-told-of-this-failure-already = you have been told of this failure already
stored-it-had-inputs-of-its-own = it had inputs of its own
stored-it-was-cut-off-while-acting = it was cut off while acting
stored-it-would-buy-send-or-delete-again = it would buy, send or delete again
stored-it-acts-on-the-site-for-real = it acts on the site, for real
stored-it-uses-a-login-or-a-secret = it uses a login or a secret
stored-it-can-write-to-your-workspace = it can write to your workspace

## Times. The layout is for strftime.

time-now = now
time-ahead = in { $number }{ $unit }
time-ago = { $number }{ $unit } ago
time-days = d
time-hours = h
time-minutes = m
time-seconds = s
time-layout = %a %-d %b %H:%M

## Counts

count-tasks =
    { $count ->
        [one] { $count } task
       *[other] { $count } tasks
    }
count-tools =
    { $count ->
        [one] { $count } tool
       *[other] { $count } tools
    }
count-items =
    { $count ->
        [one] { $count } item
       *[other] { $count } items
    }
count-bytes =
    { $count ->
        [one] { $count } byte
       *[other] { $count } bytes
    }

## Joining words

text-comma = ,{" "}
text-list-comma = ,{" "}
text-and = {" "}and{" "}
text-and-also = {" "}and{" "}
text-or = {" "}or{" "}
text-comma-and = , and{" "}
text-between-sentences = {" "}
text-and-more = and { $more } more
