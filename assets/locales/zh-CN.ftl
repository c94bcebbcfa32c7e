### errand in Simplified Chinese, model-translated from en.ftl.

## The panes

pane-chat = 对话
pane-page = 页面
pane-tasks = 任务
pane-runs = 运行
pane-inbox = 收件箱
pane-settings = 设置

## Around the panes

frame-window-too-small = 窗口太小。errand 至少需要 { $width }x{ $height }。
frame-listening-press-when = 正在聆听。说完后按 { $key }。
frame-transcribing = 正在转写…
frame-daemon-stopped-errand = 守护进程已停止。它恢复后，errand 会重新连接。
frame-agent-asks = 智能体有提问
frame-script-asks = 脚本有提问
frame-waiting = { $waiting } 项待处理
frame-connected = { $count } 个连接
frame-esc-clears = （Esc 清除）
frame-lines-above = ↑ 还有 { $count } 行 (PgUp)
frame-lines-below = ↓ 还有 { $count } 行 (PgDn)

## What each command does, by its name

command-reply = 回复脚本或智能体，或接管它的页面
command-complete = 补全斜杠命令
command-save = 保存提案
command-save-as-task = 把作业存为任务，以后无需模型即可重复
command-try = 实际运行一次提案
command-edit-proposal = 在 $EDITOR 中编辑提案
command-grant = 授权被拦截的内容
command-stop = 停止工作
command-pause = 让智能体在下次调用前暂停
command-resume = 让智能体继续
command-take-over = 接管智能体的页面，直到你交还
command-discard = 放弃提案
command-send = 发送
command-new-line = 换行
command-older = 上一条请求
command-newer = 下一条请求
command-revise = 用自然语言修改任务
command-ask = 就这个页面向模型提问
command-task = 创建任务，不经过智能体
command-watch-form = 填写表单来创建监控
command-history = 查看智能体的步骤及完整输出
command-live-page = 观看智能体的页面
command-agents = 观看、接管、停止或重试集群中的智能体
command-rerun = 从某一步起重新运行作业
command-memory = 浏览、编辑和删除智能体学到的经验
command-workspace = 选择工具所用的文件夹
command-files = 显示工作区的文件
command-skills = 列出技能
command-tool = 在工作区中调用工具
command-tools = 列出工具
command-undo-files = 撤销对工作区的上一次改动
command-undo-job = 撤销上一个作业对文件的全部改动
command-new = 开始新的对话
command-chats = 切换对话
command-rename = 给这个对话命名
command-forget = 删除这个对话
command-done = 交还页面、保存登录或结束录制
command-delete-step = 删除这一步
command-note = 给这一步添加备注
command-read-this = 把点击改为读取，或改回来
command-fields = 填写登录表单
command-click = 用字母键点击、输入或选择
command-pick = 监控一个值；录制时则读取它
command-pick-list = 同上，针对整个列表
command-steps = 转到录制的步骤，或返回
command-watch = 用自然语言为这个页面创建任务
command-record = 在这个页面上录制步骤
command-record-window = 在真正的浏览器窗口中录制
command-drop-recording = 放弃录制
command-view = 图片或文字
command-go = 打开网址
command-back = 后退
command-forward = 前进
command-reload = 刷新
command-press-enter = 在页面中按 Enter
command-press = 在页面中按一个键
command-close-tab = 关闭这个标签页
command-keep-login = 保存这个页面的登录状态
command-close = 关闭页面
command-undo = 恢复刚删除的任务
command-approve = 审核导入或修复
command-allow = 授权被拦截的内容
command-renew-login = 重新登录
command-changes = 查看变化，并可忽略某些行
command-diff = 查看这次的变化
command-run = 立即运行
command-script = 显示脚本和全部设置
command-group = 按标签分组，或取消分组
command-fold = 折叠或展开分组
command-edit = 在 $EDITOR 中编辑脚本
command-options = 计划、授权、提醒、浏览器
command-toggle = 启用或停用
command-mark = 标记，以便批量操作
command-delete = 删除
command-versions = 版本、差异与回滚
command-sort = 按下一列排序
command-last-run = 显示最近一次运行
command-change = 用自然语言修改
command-mark-all = 标记所有显示的任务
command-tag = 添加标签
command-untag = 移除标签
command-state = 显示状态和基准
command-reset = 清除状态和基准
command-export = 把任务写入文件
command-results = 把结果写入 .csv 或 .jsonl
command-cancel = 取消运行
command-live = 观看它的页面
command-scroll-detail = 在日志中移动，或回到列表
command-next-view = 日志、结果、大纲或图片
command-previous-view = 同上，反向
command-follow = 暂停或跟随日志
command-next-match = 下一处匹配
command-previous-match = 上一处匹配
command-see-to = 处理它，或显示它的运行
command-set = 修改
command-unset = 移除，或恢复默认值
command-test = 测试模型或渠道
command-list-models = 从服务商的模型中选择
command-open = 打开页面来浏览
command-login = 登录网站，供任务使用
command-import = 从文件读取任务
command-restore = 恢复最近删除的任务，包括用 errand rm 删除的
command-install = 安装工具包
command-import-mcp = 添加另一个客户端的 MCP 服务器
command-theme = 选择主题
command-service = 让 errand 随系统启动
command-talk = 说话，再按一次结束
command-copy = 复制到剪贴板
command-filter = 筛选或搜索
command-escape = 清除筛选或标记
command-up = 上移
command-down = 下移
command-top = 第一项
command-bottom = 最后一项
command-page-up = 向上滚动
command-page-down = 向下滚动
command-next-pane = 下一个面板
command-previous-pane = 上一个面板
command-chat = 对话
command-page = 页面
command-tasks = 任务
command-runs = 运行记录
command-inbox = 提醒，以及所有等你处理的事
command-settings = 设置
command-palette = 所有命令
command-help = 本帮助
command-suspend = 挂起
command-quit = 退出；任务继续运行

## Key hints in the footer, which has 80 columns for all of them

hint-reply = 回复
hint-complete = 补全
hint-save = 保存
hint-save-as-task = 存为任务
hint-try = 试运行
hint-edit = 编辑
hint-grant = 授权
hint-stop = 停止
hint-pause = 暂停
hint-resume = 继续
hint-take-over = 接管
hint-discard = 放弃
hint-send = 发送
hint-new-line = 换行
hint-chats = 对话
hint-done = 完成
hint-delete = 删除
hint-note = 备注
hint-read-this = 改为读取
hint-fill-in = 填写
hint-click = 点击
hint-pick = 选取
hint-pick-list = 选取列表
hint-steps = 步骤
hint-make-watch = 监控
hint-record = 录制
hint-view = 视图
hint-open = 打开
hint-back = 后退
hint-close-tab = 关闭标签页
hint-undo = 撤销
hint-approve = 批准
hint-allow = 允许
hint-sign-in = 登录
hint-changes = 变化
hint-run = 运行
hint-script = 脚本
hint-group = 分组
hint-fold = 折叠
hint-options = 选项
hint-on-off = 启停
hint-mark = 标记
hint-versions = 版本
hint-sort = 排序
hint-cancel = 取消
hint-watch = 查看
hint-scroll = 滚动
hint-result-picture = 结果/图片
hint-pause-follow = 暂停/跟随
hint-next = 下一处
hint-change = 修改
hint-remove = 移除
hint-test = 测试
hint-list-models = 列出模型
hint-talk = 语音
hint-filter = 筛选
hint-next-pane = 下一面板
hint-commands = 命令
hint-help = 帮助
hint-quit = 退出
hint-letters = 字母
hint-yes = 是
hint-no = 否
hint-close = 关闭
hint-answer = 回答
hint-later = 稍后
hint-choose = 选择
hint-move = 移动
hint-ok = 确定
hint-clear = 清空
hint-next-field = 下一项
hint-older-newer = 更早/更新
hint-line = 行
hint-ignore = 忽略
hint-its-kind = 同类
hint-compare-from = 比较起点
hint-all-lines = 所有行
hint-picture = 图片

## What a command asks for

argument-task-and-what-to = 任务名和要改的内容
argument-question = 问题
argument-request = 请求
argument-step = 步骤
argument-name-and-its-arguments = 名称和 JSON 参数
argument-name = 名称
argument-note = 备注
argument-address = 网址
argument-key-such-as-escape = 按键，如 Escape
argument-what-to-change = 要改的内容
argument-tag = 标签
argument-file = 文件
argument-zip = ZIP 文件

## Dialogs

dialog-nothing-fits = {"  "}没有匹配项。
dialog-are-you-sure = 确定吗？
dialog-type-say-what = 请输入 { $answer }，或说明要改为做什么。
dialog-asks = { $asker }提问
dialog-in-full = 完整内容：
dialog-have-system-start = 让系统启动 errand，使计划在重启后继续生效？
dialog-copied = 已复制{ $what }。
dialog-commands = 命令
dialog-keys-in-ctrl = “{ $pane }”中的按键（^ 表示 Ctrl）
dialog-dark-light-by = 深色或浅色，取决于终端背景
dialog-in-use = 使用中
dialog-theme = 主题

## Questions of the agent and of scripts

question-allow-calls = 允许这 { $count } 次调用吗？
question-agent = 智能体
question-script = 脚本
question-answers-for-one = 是、否或总是
question-answers-for-many = 是、否、总是，或要允许的编号

## What was copied, after dialog-copied

copy-address = 网址
copy-script = 脚本
copy-alert = 提醒
copy-result = 结果
copy-error = 错误
copy-answer = 上一条回答
copy-value = 值

## Column titles

column-when = 时间
column-what = 类型
column-task = 任务
column-name = 名称
column-tags = 标签
column-state = 状态
column-next = 下次
column-changed = 变化于
column-trend = 趋势
column-last-change = 最近的变化或结果
column-status = 状态
column-took = 用时
column-result = 结果
column-agent = 智能体
column-after = 依赖
column-step = 步骤
column-page = 页面
column-spent = 花费

## The demo. Its request must be one that errand understands with no model.

demo-greeting = 这是演示：本机上的一家小店，价格会不断下降。按 Enter 发送下面的请求。
demo-request = 价格低于 20 美元时通知我，每 4 秒检查一次：{ $url }

## Chat

chat-greeting =
    {"*"}*描述你想在网页上做的事**，并附上网址：

        shop.example.com/kettle 低于 200 元时通知我

    也可以**只发一个网址**，在这里打开它，指出要监控的内容、登录或录制步骤。

    监控价格、库存、列表或页面不需要模型。在“设置”里添加模型后，还能处理其他杂事，或立即执行作业。输入 `/` 查看命令。
chat-key-grants = 按 { $key } 即可授权。
chat-untitled = 新对话
chat-remove-conversation-tasks = 删除对话“{ $title }”？它的任务会保留。
chat-which-page-give = 哪个页面？请给出网址，例如 /record shop.example。
chat-unread = * 未读
chat-new-conversation = + 新对话
chat-conversations = 对话
chat-more-above = ↑ 更多 (PgUp)
chat-more-below = ↓ 更多 (PgDn)
chat-working = 处理中…
chat-agent-needs-your = 智能体需要你批准（{ $key }）
chat-paused-after-step = 已在第 { $step } 步后暂停。输入文字可以引导它
chat-working-step-type = 处理中：第 { $step } 步，{ $spent }。输入文字可以引导它
chat-save-with-say = 按 { $key } 保存，或说明要改什么
chat-request = 请求
chat-on-host = {" "}· 位于 { $host }
chat-unread-elsewhere = {" "}· 其他对话有 { $unread } 条未读
chat-all-sites-allowed = {" "}已允许所有网站{" "}
chat-watch-price-stock = 可监控 price、stock、items、page、value、text 或 up。其余可以留空。
chat-give-task-change = 请给出任务和要改的内容，例如 /revise kettle 低于 150 元。
chat-discarded = 已放弃。
chat-cannot-done-just = 现在无法执行 /{ $name }。
chat-there-no-command = 没有命令 /{ $name }。输入 / 查看所有命令。
chat-about-which-page = 关于哪个页面？请在问题里写上网址，或先用 /open 打开它。
chat-watch-list-i = 监控我选取的列表
chat-watch-what-i = 监控我选取的内容
chat-do-what-i = 照我录制的去做
chat-chat-still-working = 对话仍在处理中。请稍等，或在对话中按 Esc 停止。
chat-saved-with-schedule = 已保存 { $name }。它将在{ $when }运行；可在“任务”（{ $tasks_key }）中查看状态。
chat-saved-manual = 已保存 { $name }。它没有计划；可从“任务”（{ $tasks_key }）运行。
chat-not-understood-left = 未能理解，已略去：{ $unknown }。

## One request for several pages

batch-name = 名称
batch-page = 页面
batch-state = 状态
batch-trial = 试运行
batch-pages-ready = { $count } 个页面中有 { $ready } 个已就绪。
batch-none-ready = 没有就绪的页面
batch-save = 保存这 { $count } 个任务？
batch-needs = 需要 { $grants }
batch-not-tried = 未试运行，因为{ $reason }
batch-ready = 就绪
batch-left-out = 已略过

## The agent's jobs

job-by-screenshot = （依据截图）
job-replanning = （重新规划）
job-page-before-step =
    这一步之前的页面：
    { $outline }
job-steps-latest-first = 步骤，最新的在前；/rerun 步骤号 可从该步重新运行
job-agent-taken-no = 智能体在这个对话中还没有执行任何步骤。
job-which-job = 哪个作业？
job-from-which-step = 从哪一步开始？请给出步骤号，例如 /rerun 3。
job-agent-hands-page = 智能体会在当前调用结束后交出页面。

## Swarms

swarm-title = 集群 (/agents)
swarm-needs-you = 等你处理
swarm-last-job-had = 上一个作业只有一个智能体。在请求后加上 --mode swarm 可使用多个。
swarm-agents = 智能体
swarm-steps = 步骤
swarm-go-through-steps = 查看它的步骤
swarm-watch = 观看
swarm-watch-page = 观看它的页面
swarm-take-over = 接管
swarm-have-page-until = 接管它的页面，直到你交还
swarm-stop = 停止
swarm-stop-skip-what = 停止它，并跳过依赖它的部分
swarm-retry = 重试
swarm-run-again-what = 重新运行它和依赖它的部分

## Workspaces

workspace-files-shows-more = /files 显示更多
workspace-once-job-over = （本作业结束后生效）
workspace-chosen = 工作区是 { $folder }{ $when }。/files 显示其中的文件，/tools 显示可用的工具。
workspace-folder-errand-was = 启动 errand 时所在的文件夹
workspace-another = + 其他
workspace-type-path = 输入路径
workspace-title = 工作区
workspace-conversation-no-workspace = 这个对话没有工作区。请用 /workspace 选择文件夹。

## Tools and skills

tools-gave-no-output = 没有输出。
tools-run = 运行 { $tool }？
tools-add-these-servers = 添加这些服务器，并运行它们的程序？
tools-installed = 已安装 { $tool }
tools-saved = 已保存 { $name }：{ $state }
tools-title = 工具
tools-skills = 技能

## Page

page-the-agent = 智能体
page-tabs = 标签页 { $count }/{ $count }
page-none =
    没有打开的页面。按 { $key } 并输入网址。

    之后你可以浏览、登录、指出要监控的内容，或录制步骤。
page-opening-page = 正在打开页面…
page-sign-in-fills = 请登录（按 { $fill } 填写表单），然后按 { $done } 保存登录 { $name }。
page-press-hand-page = { $reason }。按 { $key } 交还页面。
page-watching-esc-goes = 正在观看{ $whose }。按 Esc 返回。
page-window-closed-press = 窗口已关闭。按 { $key } 创建任务。
page-page-closed-press = 页面已关闭。按 { $key } 打开另一个。
page-more-lines = {" "}↓ 还有 { $below } 行{" "}
page-recording-steps = ● 录制中，{ $count } 步
page-what-you-do = 你在页面上的操作会显示在这里。
page-text = 文本
page-password-goes-vault = 密码会存入保险库，绝不会写进脚本。
page-ctrl-j-breaks = 按 Ctrl+J 换行。
page-back-on-page = 回到页面后，按 Enter 提交表单。
page-fill-in-form = 填写表单
page-type = 输入
page-chosen = 已选
page-frame-not-loaded = 该框架尚未加载。
page-frame = （框架 { $text }）
page-link = 链接
page-button = 按钮
page-recording-under-way = 正在录制。请先结束，或使用 :drop-recording。
page-run = {" "}{ $task } 的一次运行
page-paused-run = 暂停中的运行
page-paused = 已暂停
page-locator-command = 定位器或命令
page-answer = 回答
page-page-was-closed = 页面已关闭，录制内容也随之丢失。请重新录制。
page-run-over = 运行已结束。
page-start-of-request = 监控
page-close-page-lose = 关闭页面，并丢弃录制内容？
page-ending-advice = 留空则在你标记的内容变化时通知你。也可以写「“售罄”消失时」「低于 20 元时」「有新条目时」，以及多久检查一次。
page-make-task-recording = 把录制内容存为任务
page-then-tell-me = 何时通知我
page-enter-accepts-esc = Enter 接受，Esc 取消
page-page-asks = 页面提问

## Recorded steps

step-go = 打开 { $url }
step-click = 点击 { $it }
step-double-click = 双击 { $it }
step-type = 在 { $it } 中输入 "{ $text }"
step-type-secret-in = 在 { $it } 中输入密钥
step-ask-for-code = 询问 { $it } 的验证码
step-press = 按 { $key }
step-check = 勾选 { $it }
step-uncheck = 取消勾选 { $it }
step-choose = 在 { $it } 中选择 "{ $option }"
step-scroll-px = 滚动 { $pixels } 像素
step-read = 读取 { $it }
step-read-list = 读取 { $it } 所在的列表
step-accept-dialog = 接受其对话框
step-download = 下载
step-in-new-tab = 在新标签页中

## Tasks

tasks-marked = 已标记 { $count } 个
tasks-edit-kept = { $error } 你的修改已保留：按 { $key } 继续。
tasks-wrote = 已写入 { $file }。
tasks-cannot-write-give = 无法写入 { $file }：{ $error }。请换个名称。
tasks-deleted-press-undo = 已删除 { $which }。按 { $key } 撤销。
tasks-forget-state-baseline = 清除 { $which } 的状态和基准？
tasks-there-already-give = { $file } 已存在。请换个名称。
tasks-grant = 向 { $task } 授予 { $grant }？
tasks-approve-repair = 批准 { $name } 的这项修复？
tasks-approve-enable = 批准并启用 { $name }？
tasks-current = 当前
tasks-versions-enter-rolls = { $task } 的版本；按 Enter 回滚到所选版本
tasks-brought-back = 已恢复。
tasks-state = { $task } 的状态
tasks-each-waits-for = 每个任务都在收件箱（{ $key }）等你批准。
tasks-import = 导入
tasks-granted-press-run = 已授予 { $name } { $grant }。按 { $key } 运行。
tasks-approved = 已批准 { $name }。
tasks-rolled-back = { $name } 已回滚（{ $origin }）。
tasks-next-run-as = { $name } 下次运行时将视为首次运行。
tasks-saved-marked-tasks = 已保存标记的 { $count } 个任务。
tasks-saved = 已保存 { $name }。
tasks-approve-enable-below = 批准并启用下面 { $count } 个任务？它们只读取各自的页面。
tasks-others-wait-for = 其余任务在收件箱等你批准。
tasks-no-tasks-yet = 还没有任务。在对话（{ $key }）中描述一个，或用 :import 导入已有的任务。
tasks-no-task-fits = 没有符合筛选的任务。
tasks-failing = 失败
tasks-need-you = 待处理
tasks-running = 运行中
tasks-ok = 正常
tasks-idle = 空闲
tasks-by-changed = 按变化时间
tasks-by-health = 按状态
tasks-by-next = 按下次运行
tasks-by-last = 按上次运行
tasks-no-tag = 无标签

## Imports

import-imported = 已导入 { $names }，批准之前保持停用。
import-skipped = 已跳过 { $names }，因为已经存在。
import-note = 注意：{ $note }。
import-empty = 文件中没有任务。

## The forms of a task

form-name = 名称
form-address = 网址
flag-watch = 监控 watch
flag-select = 选择器 select
flag-label = 标签名 label
flag-section = 栏目 section
flag-variant = 规格 variant
flag-pages = 页数 pages
flag-filter = 过滤 filter
flag-above = 高于 above
flag-below = 低于 below
flag-drop-by = 降幅 drop-by
flag-rise-by = 涨幅 rise-by
flag-stock = 库存 stock
flag-matching = 包含 matching
flag-not-matching = 不含 not-matching
flag-only-if = 仅当 only-if
flag-tell-of = 变化类型 tell-of
flag-min-change = 最小变化 min-change
flag-only-unseen = 仅新行 only-unseen
flag-keep-order = 顺序 keep-order
flag-keep-noise = 保留噪声 keep-noise
flag-tag = 标签 tag
flag-hours = 时段 hours
flag-jitter = 随机延迟 jitter
flag-until-alert = 提醒即停 until-alert
flag-once-per = 周期一次 once-per
flag-safe-to-repeat = 可重复 safe-to-repeat
flag-channel = 渠道 channel
flag-priority = 优先级 priority
flag-tell-every-run = 报告 tell-every-run
flag-alert-title = 提醒标题 alert-title
flag-alert-body = 提醒正文 alert-body
flag-screenshot = 截图 screenshot
flag-ignore = 忽略 ignore
flag-empty-ok = 允许为空 empty-ok
flag-write-to = 写入 write-to
flag-workspace = 工作区 workspace
flag-input = 输入 input
form-schedule = 计划
form-grants = 授权
form-quote-among-flags = 选项中有引号没有闭合。
form-flags-go-at = 选项要放在最后，并各自带上值，例如 --allow shop.example 或 --tag home。
form-in-chat-out = 在对话中，--out 指工作区里的文件。请给出 table.csv 这样的名称。
form-not-schedule-give = 这不是有效的计划。可以写 15m、每个工作日九点、0 9 * * 1-5 或 手动。
form-grants-are-flags = 授权要写成选项，例如 --allow shop.example 或 --secret bank。
form-say-what-watch = 请说明监控什么：price、stock、items、page、value、text 或 up。
form-new-watch = 新建监控
form-changes = 它有变化
form-you-will-notified = { $advice }如果{ $condition }，就会通知你。
form-options-of-one = { $name } 的选项
form-options-of-many = { $count } 个任务的选项
form-next = 接下来：{ $times }
form-each-takes-what = 每项的写法与 `errand set` 的同名选项相同；开关填 on。下面还有更多。

## The viewer of changes

changes-ignored = （已忽略）
changes-changes = { $task } 的变化
changes-there-no-picture = 缺少前后两次运行的截图。任务加上 --screenshot 才会保留。
changes-alerted = ，已提醒
changes-result = 结果 { $compared }，共 { $count } 个{ $alert }
changes-ignoring-would-have = 已忽略 { $pattern }。这样可以免去{ $share }。
changes-line-ignored-already = 这一行已被忽略。规则在任务的选项里。
changes-line-cannot-ignored = 这一行无法单独忽略：它正是任务监控的内容，或者没有固定的文字。
changes-no-result-yet = 还没有结果。
changes-result-before-one = 之前的那个结果已不再保留。
changes-result-baseline-so = 这个结果是基准，没有变化可显示。
changes-lines-have-only = 只是各行的位置变了。
changes-nothing-changed = 没有变化。
changes-past-alerts = 过去 { $count } 条提醒中的 { $silenced } 条

## Runs

runs-log-line = 第 { $line }/{ $all } 行
runs-log-paused = 已暂停，第 { $line }/{ $all } 行
runs-log-following = 跟随中
runs-view-log = 日志
runs-view-result = 结果
runs-view-outline = 大纲
runs-view-picture = 图片
runs-nothing-in-log = 日志中没有匹配项。
runs-no-runs-yet = 还没有运行记录。可从“任务”（{ $key }）启动一次。
runs-no-run-fits = 没有符合筛选的运行。
runs-run = 运行 { $id }
runs-no-outline = 这次运行没有保留大纲。在浏览器中失败的运行才会保留。
runs-no-picture = 这次运行没有保留图片。失败的运行和带 --screenshot 的任务才会保留。

## One run

run-over-http = 通过 HTTP（{ $reason }）
run-in-browser = 在浏览器中（{ $reason }）
run-waiting-for = 等待 { $what }

## Inbox

inbox-take-over = 接管
inbox-question = 提问
inbox-proposal = 提案
inbox-waits-in-chat = 它在对话中等你保存或放弃。
inbox-repair = 修复
inbox-site-changed-look = 网站有改动。请查看这项修复。
inbox-import = 导入
inbox-runs-once-you = 你查看之后它才会运行。
inbox-blocked = 已拦截
inbox-sign-in = 登录
inbox-handed-back-goes = 已交还，继续运行。
inbox-nothing-yet-alerts = 暂时没有内容。提醒和所有需要你批准的事都会出现在这里。
inbox-nothing-fits-filter = 没有符合筛选的内容。
inbox-waits = 待处理

## Settings: dialogs and forms

settings-no-setting-fits = 没有符合筛选的设置。
settings-remove-from-vault = 从保险库中移除 { $label }？
settings-trying = 正在测试…
settings-default = （默认）
settings-relay = {" "}{ $token } 的中继
settings-revoke-token = 吊销令牌 { $name }？
settings-stop-using = 不再使用 { $name }？
settings-forget-lesson = 删除这条经验？
settings-remove-package = 移除工具包 { $name }？
settings-mcp-servers = MCP 服务器
settings-not-shown-again =
    它不会再次显示。

    { $token }
settings-token = 令牌 { $name }
settings-models-test = 模型测试
settings-providers-models = 服务商的模型
settings-saved-login-with = 已保存登录 { $name }，含 { $count } 个 Cookie。用 --login { $name } 授权使用。
settings-renewed-login = 已更新登录 { $name }。
settings-signing-in-went =
    登录过程经过了：{ $grant }
    是否随登录 { $name } 一并授权？
settings-run-again-now = 现在重新运行 { $tasks }？
settings-unset = 未设置时：{ $about }
settings-models-key = 模型的 API 密钥
settings-stored-encrypted = 它会加密保存。
settings-another-model = 另一个模型
settings-roles-can-then = 之后各角色可以按名称使用它。
settings-models-price = 模型的价格
settings-dollars-per-million = 每百万 token 的美元价格，输入在前、输出在后，例如 0.25, 2。
settings-tags-channels = 标签的渠道
settings-tasks-alerts-go = 带此标签的任务会把提醒发到这些渠道，例如 phone, mail。
settings-new-secret = 新建密钥
settings-scripts-can-type = 脚本只能在该网站上输入它。
settings-tool-package = 工具包
settings-zip-with-manifest = 包含 manifest.json 和 WASI 模块的 ZIP 文件。
settings-what-you-have = 你编辑过的经验不会被自动遗忘。
settings-site-about-host = site 针对主机，tool 针对工具名，strategy 或 split 针对一类作业。
settings-lesson = 新建经验
settings-share-page-with = 请把页面共享给该令牌的集成。errand 会在其中创建数据库。
settings-give-integrations-client = 请填写集成的客户端 ID 和密钥。
settings-make-public-integration = 请创建一个公开集成，重定向地址设为 { $redirect }。如果只是更新上次的登录，全部留空即可。
settings-address-signs-in = 填网址时，会按需登录，也可附带请求头，如 Authorization: Bearer {"{"}{"{"}a-secret{"}"}{"}"}；填命令时，可附带变量，如 KEY=value。
settings-mcp-server = MCP 服务器
settings-scopes-read-run = 权限范围：read、run、relay；配合 relay 还有 evaluate、cookies、keyboard。任务留空表示全部。
settings-new-token = 新建令牌
settings-browser-on-another = 另一台机器上的浏览器
settings-kinds-grid-cdp = 类型：grid 和 cdp。只有受信任（yes）的浏览器才会拿到密钥和登录。
settings-runs-at-once = 并发数必须是数字。
settings-as-for-apprise = 写法同 Apprise：tgram://BOT_TOKEN/CHAT_ID、matrixs://TOKEN@HOST/#ROOM、gotifys://HOST/TOKEN、pover://USER_KEY@APP_TOKEN、ntfy://TOPIC 等。
settings-new-channel = 新建渠道
settings-needs-program-apprise = 这需要 apprise 程序：{ $reason }。
settings-alerts-go-by = 提醒将通过 { $kind } 发往 { $destination }。
settings-kinds-ntfy-webhook = 类型：ntfy、webhook、slack 和 discord 填网址；email 填收件人和 smtps://USER@HOST；command 填命令行。
settings-give-command-line = 请给出命令行，并闭合其中的引号。
settings-quote-never-closed = 有引号没有闭合。
settings-sign-in = 登录
settings-page-opens-here = 页面会在这里打开。不填名称则使用网站的名称。

## Settings: sections, of up to 9 columns

section-memory = 记忆
section-alerts = 提醒
section-agent = 智能体
section-look = 外观
section-system = 系统
section-voice = 语音
section-spend = 预算
section-channels = 渠道
section-tags = 标签
section-secrets = 密钥
section-logins = 登录
section-limits = 限制
section-keys = 按键
section-file = 文件
section-model = 模型
section-roles = 角色
section-remote = 远程
section-browsers = 浏览器
section-sites = 网站
section-packages = 工具包
section-tools = 工具
section-spent = 已花费
section-network = 网络
section-named-model = 模型 { $name }

## Settings: rows. After a semicolon comes the default.

row-popups-true = 桌面弹窗；true
row-such-as-22 = 例如 22:00-07:00
row-quiet-hours-machines = 免打扰时段的时区；本机时区
row-for-each-task = 每个任务；10
row-address-told-errand = 用来报告 errand 仍在运行的网址
row-auto-which-asks = auto，拆分作业前会先询问
row-open-any-public = 不经询问打开任何公开网站；false
row-learn-from-jobs = 从作业中学习；true
row-ui-alerts-as = 界面和提醒的语言；依照 LANG
row-path-chromium-one = Chromium 的路径；自动查找
row-for-new-vault = 用于新的保险库；keyring
row-model-file-whisper = whisper.cpp 的模型文件
row-command-whisper-cli = 它的命令；whisper-cli
row-address-like-openais = 或类似 OpenAI /v1/audio/transcriptions 的网址
row-endpoints-whisper-1 = 该接口的模型；whisper-1
row-such-as-en = 例如 zh；自动识别
row-writes-wav-file = 把 WAV 写入 {"{"}file{"}"}；arecord、rec 或 pw-record
row-no-cap = 不限
row-add-channel = + 添加渠道
row-paste-url-telegram = 粘贴 URL：Telegram、Matrix、ntfy…
row-add-by-kind = + 按类型添加
row-webhook-mail-command = webhook、邮件或命令
row-atom-feed = Atom 订阅源
row-enable-remote-make = 启用“远程”并创建令牌
row-channels = #{ $tag } 的渠道
row-all = 全部
row-priority = #{ $tag } 的优先级
row-route-tag = + 为标签指定渠道
row-for-site = 用于 { $site }
row-add-secret = + 添加密钥
row-sign-in-site = + 登录网站
row-price = { $model } 的价格
row-dollars-per-million = 每百万 token 的美元价格，输入和输出
row-price-model = + 为模型定价
row-config-file = 配置文件
row-model = 模型
row-model-examples = 例如 { $example }
row-sign-in = 登录
row-enter-signs-in = 按 Enter 登录 ChatGPT
row-key = 密钥
row-none = 无
row-saved-encrypted = 已加密保存
row-address = 网址
row-providers-own = 服务商的默认网址
row-guessed = 推测为 { $provider }
row-unknown-choose-one = 未知：请选择
row-guessed-from-model = 根据模型推测
row-provider = 服务商
row-images = 图片
row-screenshots-go-hosted = 截图会发给托管的服务商
row-token-address = 令牌网址
row-openais = OpenAI 的网址
row-codex-version = Codex 版本
row-latest-errand-knows = errand 所知的最新版本
row-add-model = + 添加模型
row-default-model = 默认模型
row-which-goes-first = { $model }，优先使用
row-http-api-false = HTTP API；false
row-host-names-besides = localhost 以外的主机名
row-token = 令牌 { $name }
row-make-token = + 创建令牌
row-add-browser = + 添加浏览器
row-on-another-machine = 位于另一台机器
row-sign-in-notion = + 登录 Notion
row-by-oauth-in = 使用 OAuth，代替令牌
row-teach-lesson = + 添加经验
row-can-sign-in = { $place }；按 Enter 登录
row-signed-in = { $place }，已登录
row-add-server = + 添加服务器
row-may = { $version }；权限：{ $may }
row-install-package = + 安装工具包
row-total = 合计
row-no-model-been = 尚未调用过模型
row-backlog = { $count } 条待发送。{ $error }

## Settings: the forms' fields

field-key = 密钥
field-name = 名称
field-model = 模型
field-price = 价格
field-tag = 标签
field-channels = 渠道
field-site = 网站
field-value = 值
field-file = 文件
field-lesson = 经验
field-level = 层级
field-about = 主题
field-page = 页面
field-token = 令牌
field-client-id = 客户端 ID
field-client-secret = 客户端密钥
field-address-or-command = 网址或命令
field-header-or-variables = 请求头或变量
field-scopes = 权限范围
field-tasks = 任务
field-relay-hosts = 中继的主机
field-expires-in = 有效期
field-kind = 类型
field-address = 网址
field-runs-at-once = 并发数
field-trusted = 受信任
field-goes-to = 发往
field-mail-server = 邮件服务器
field-token-or-password = 令牌或密码

## Signing in by OAuth

oauth-title = 登录 { $service }
oauth-address = 地址
oauth-signed-in = 已登录 { $service }。
oauth-open-link = 请在浏览器中打开此链接。它已复制到剪贴板；如果没有，请改用 `{ $command }`。
oauth-paste-if-elsewhere = 如果浏览器在另一台机器上，它最后会停在 { $redirect } 的错误页。请把该页的完整地址粘贴到这里。
oauth-paste-as-port-is-taken = 端口已被其他程序占用，浏览器最后会停在 { $redirect } 的错误页。请把该页的完整地址粘贴到这里。

## Notion

notion-not-connected = 未连接
notion-not-synced-yet = 尚未同步
notion-synced = { $when }已同步
notion-changes-send = { $synced }，{ $count } 项改动待发送。

## Tokens, clients and browsers elsewhere

remote-until = { $scope }；有效期至 { $day }
remote-expired = { $scope }；已于 { $day } 过期
remote-drives-page = 正在操作页面
remote-follows-events = 正在接收事件
remote-from-came = { $action }，来自 { $peer }；{ $when }连接
remote-busy = { $count } 个中有 { $busy } 个在用
remote-trusted = ，受信任

## Spend

spent-tokens-at-unknown = { $count } 个 token，价格未知

## The labels of a task's or a run's facts, of up to 10 columns

fact-trial-ok = 试运行
fact-trial-failed = 试运行
fact-name = 名称
fact-page = 页面
fact-written-by = 作者
fact-review = 审查
fact-reads = 读取
fact-note = 备注
fact-or-pick = 或选择
fact-or = 或者
fact-may-do = 权限
fact-model-asks = 模型请求
fact-schedule = 计划
fact-next = 接下来
fact-options = 选项
fact-trial = 试运行
fact-would-say = 将通知
fact-baseline = 基准
fact-last-run = 上次运行
fact-waiting = 等待
fact-flagged = 存疑
fact-fetched = 获取方式
fact-request = 请求
fact-retry = 重试
fact-grants = 授权
fact-ignores = 忽略
fact-browser = 浏览器
fact-inputs = 输入
fact-rows = 行
fact-state = 脚本状态
fact-script = 脚本
fact-repair = 修复
fact-it-may-do = 修复后权限
fact-row = 行
fact-error = 错误
fact-told-you = 已通知
fact-because = 原因
fact-kept = 已保留
fact-no-alert = 未提醒
fact-alert = 提醒
fact-not-sent = 未发送
fact-goal = 目标
fact-after = 依赖
fact-result = 结果
fact-reasoning = 推理
fact-call = 调用
fact-workspace = 工作区
fact-use = 用途
fact-folder = 文件夹

## A task's facts

detail-last-run = { $state }，{ $when }：{ $summary }
detail-waiting-for = 等待 { $what }
detail-disabled = { $schedule }（已停用）
detail-keep-noise-undoes = { $noise }（用 --keep-noise 撤销）
detail-rows = { $count } 行，包含 { $columns }
detail-version = 版本 { $number }，{ $origin }
detail-waits-for-your = 等你批准，尚未试运行；{ $origin }
detail-unreviewed-with-model = 未经审查；配置模型后，批准时会进行审查

## A proposal's facts

proposal-say-have-write = 输入 "{ $answer }" 让模型编写脚本（至少三次调用）
proposal-not-tried-yet = 尚未试运行，因为{ $reason }
proposal-failed = 失败：{ $error }
proposal-ok = 正常：{ $result }
proposal-set-by-first = 由第一次运行确定，而不是试运行

## Who wrote a script

author-by = 作者：{ $author }
author-you-needs-no = 你（无需审查）
author-built-in-recipe = 内置的 { $name } 模板（无需审查）
author-errand-from-what = errand，根据你的演示生成（无需审查）
author-someone-else-was = 其他人：导入的，或由其他程序提议的
author-model = 模型 { $name }
author-approved-by = { $subject } 已由 { $model } 批准：{ $reason }

## What a script may do

may-click = 点击
may-type = 输入
may-choose-options = 选择选项
may-drag = 拖动
may-upload-files = 上传文件
may-accept-dialogs = 接受对话框
may-read = 读取
may-act = 它可以在 { $hosts } 上{ $actions }。
may-only-reads-pages = 它只读取 { $hosts } 上的页面，不能点击或输入。
may-can-open-sensitive = 它可以打开 { $paths } 下的敏感页面。
may-can-type-secrets = 它可以输入密钥 { $secrets }，每个仅限其所属网站。
may-signed-in-with = 它使用你保存的登录 { $login }。
may-can-read-write = 它可以读写 { $folder } 中的文件。
may-can-stop-ask = 它可以停下来向你提问。
may-agent-does-with = 由智能体执行，没有脚本。它可以点击和输入；打开新网站之前，以及购买、发送或删除之前，会先询问。

## When the user is notified. The clauses complete watch-alert.

watch-above = 高于 { $limit }
watch-at-or-above = 不低于 { $limit }
watch-below = 低于 { $limit }
watch-at-or-below = 不高于 { $limit }
watch-drops = 下降
watch-rises = 上升
watch-drops-by = 比见过的最高值低 { $share }
watch-rises-by = 比见过的最低值高 { $share }
watch-or-script = { $condition }，或脚本要求通知
watch-script-decides = 脚本要求通知
watch-result-changes = 结果有变化
watch-report-and-alert = 每次运行都会给你报告；如果{ $when }，还会提醒你。
watch-report = 每次运行都会给你报告。
watch-alert = 如果{ $when }，就通知你。
watch-site-goes-down = 网站无法访问或恢复访问
watch-price = 价格
watch-item-price = 其价格
watch-value = 数值
watch-page = 页面
watch-result = 结果
watch-there-new-item = 有新条目
watch-within-limits = { $subject }{ $bounds }
watch-moves = { $subject }{ $moves }
watch-it = 它
watch-in-stock = { $product }有货
watch-out-stock = { $product }缺货
watch-has = { $subject }包含 { $words }
watch-lacks = { $subject }不包含 { $words }
watch-changes = { $subject }有变化
watch-price-moved-by = 价格变动超过 { $share }
watch-line-never-had = 出现了从未有过的行
watch-only-if = { $change }，且{ $rule }

## Further clauses

rule-line-added = 新增了一行
rule-line-removed = 删除了一行
rule-line-replaced = 替换了一行
rule-price-changes = 价格有变化
rule-comes-into-stock = 到货
rule-sells-out = 售罄
rule-has = 包含 { $words }
rule-lacks = 不包含 { $words }
rule-word-count = 字数 { $relation } { $limit }
rule-measure = { $measure } { $relation } { $limit }

## What has been learned to be noise

noise-rising-count-in = “{ $example }”中不断增长的计数
noise-date-in = “{ $example }”中的日期
noise-flip-between = “{ $first }”与“{ $second }”之间的来回切换

## Schedules

schedule-manual = 手动
schedule-cron = cron { $expression }（{ $zone }）
schedule-at-times = { $days } { $times }（{ $zone }）
schedule-on-weekdays = 每{ $days }
schedule-weekdays = 周日 周一 周二 周三 周四 周五 周六
schedule-through = 至
schedule-on-date = 每月 { $date } 日
schedule-weeks =
    { $count ->
        [1] 每周
       *[other] 每 { $count } 周
    }
schedule-days =
    { $count ->
        [1] 每天
       *[other] 每 { $count } 天
    }
schedule-hours =
    { $count ->
        [1] 每小时
       *[other] 每 { $count } 小时
    }
schedule-minutes =
    { $count ->
        [1] 每分钟
       *[other] 每 { $count } 分钟
    }
schedule-seconds =
    { $count ->
        [1] 每秒
       *[other] 每 { $count } 秒
    }

## A result on one line

result-lines = { $count } 行：{ $first }
result-rows = { $count } 行：{ $first }
result-items = { $number } 个条目
result-new = { $count } 个新条目

## A change on one line

change-new = 新增：{ $text }
change-gone = 移除：{ $text }
change-baseline = 基准
change-unchanged-lines = { $count } 行未变
change-and-more = { $first }（另有 { $count } 处）
change-moved-after = 移动：{ $line }，现在位于 { $before } 之后
change-moved-first = 移动：{ $line }，现在排在最前

## Alerts

alert-mended =
    网站有改动，脚本已修复（{ $origin }）。
    用 `errand diff { $name }` 查看，或用 `errand rollback { $name }` 撤销。
alert-repair-waits = 网站有改动。一项修复需要你批准：`errand approve { $name }`。
alert-task-stopped = 任务现已停止；用 `errand enable { $name }` 重新启动。
alert-check-row = 请检查这一行是否已生效：{ $label }
alert-rows-skipped = 下次运行会跳过已完成的 { $count } 行。
alert-schedule-paused = 计划已暂停。请先检查网站，再运行 `errand enable { $name }`。
alert-config-error = config.toml 有错误
alert-config-last-good = 任务和提醒继续使用上一份有效的配置。
alert-config-none = 改正之前，任务无法运行。
alert-test = 这是渠道 { $name } 的一条测试消息。
alert-task-proposed = 另一个程序提议了这个任务，需要你批准：`errand approve { $name }`。
alert-cut = （其余内容见 `errand inbox`）
alert-more-lines-in-mail = 另有 { $count } 行，可用 { $command } 查看。
alert-noise-learned = 从现在起，errand 会忽略{ $noise }。如需撤销：errand set { $name } --keep-noise
alert-fell = 从 { $old } 降到 { $now }
alert-rose = 从 { $old } 升到 { $now }
alert-take-over = 请在 errand 中接管，或运行 `errand answer { $id }`。
alert-answer = 请在 errand 中回答，或运行 `errand answer { $id }`。
alert-alerts-were-held = { $count } 条提醒被暂缓发送
alert-not-filled-fields = （未能填入：{ $names }。可用的字段有 { $fields }。）
alert-page-there-now =
    页面现在可以访问了。
    { $page }
alert-working-again = 已恢复正常。
alert-unfit = 已运行，但结果有疑问（{ $doubt }）。等条件可以再次检查时会通知你。
alert-flagged =
    已运行，但结果有疑问（{ $doubt }）。基准保持不变，恢复后会通知你。如果这对它来说是正常的，请设置 --empty-ok。
    { $changes }
alert-failed = 运行失败，恢复后会通知你。{ $error }
alert-up-again = 已恢复访问
alert-down = 无法访问：{ $reason }
alert-words-appeared = { $words } 出现了
alert-words-gone = { $words } 消失了
alert-in-stock = 有货
alert-out-stock = 缺货
alert-stock-and-price = { $stock }。{ $price }
alert-now = 现在是 { $now }
alert-now-with-remarks = 现在是 { $now }（{ $remarks }）
alert-was = 原为 { $old }
alert-limit = 阈值 { $limit }
alert-also = 还有：{ $label }

## Reports of every run

report-site-up = 网站在线。
report-site-down = 网站无法访问：{ $reason }
report-ran-gave-no = 已运行，但没有结果。
report-none = 无
report-yes = 是
report-no = 否
report-more-lines = 另有 { $count } 行
report-price = 价格为 { $amount }{ $currency }。
report-in-stock = 有货。
report-out-stock = 缺货。
report-page-shows = 页面显示 { $words }。
report-page-does-not = 页面没有显示 { $words }。
report-nothing-new-among = { $all }中没有新内容。
report-new-among-but = { $all }中有 { $new } 个新条目，但都不需要通知。

## Alerts about many tasks at once

outage-machine-seems-offline = 本机似乎已离线：{ $tasks }无法运行
outage-browser-not-working = 浏览器无法工作：{ $tasks }无法运行
outage-on-cannot-reached = { $host } 上的 { $tasks }无法连接
outage-not-working-for = { $host } 出现故障，影响 { $tasks }
outage-login-expired-cannot = 登录 { $login } 已过期：{ $tasks }无法运行
outage-machine-online-again = 本机已恢复联网
outage-browser-works-again = 浏览器已恢复正常
outage-host-recovered = { $host } 已恢复正常
outage-login-works-again = 登录 { $login } 已恢复正常
outage-all-tasks-have = { $what }：所有任务均已恢复
outage-more-recovered-not = { $what }：又有 { $recovered } 个恢复，{ $still_failing } 个尚未恢复
outage-since-recovered = { $task }（此后已恢复）
outage-failing-again = { $task }（再次失败）
outage-more = 另外 { $more } 个

## Words that are stored in English. Each id is "stored-" and those words.

stored-queued = 排队中
stored-running = 运行中
stored-ok = 正常
stored-failed = 失败
stored-refused = 已拒绝
stored-blocked = 已拦截
stored-timeout = 超时
stored-cancelled = 已取消
stored-interrupted = 已中断
stored-flagged = 存疑
stored-mended = 已修复
stored-waiting = 等待中
stored-unapproved = 未批准
stored-repair-waits = 修复待批
stored-disabled = 已停用
stored-retrying = 重试中
stored-built-in = 内置
stored-popups = 桌面弹窗
stored-the-UI-and-errand-inbox-follow = 界面，以及 errand inbox --follow
stored-new = 未运行
stored-paused = 已暂停
stored-skipped = 已跳过
stored-denied = 已否决
stored-change = 变化
stored-message = 消息
stored-failure = 故障
stored-recovery = 恢复
stored-healed = 已修复
stored-done = 完成
stored-question = 提问
stored-approval = 待批准
stored-digest = 摘要
stored-in-stock = 有货
stored-out-of-stock = 缺货
stored-up = 在线
stored-down = 无法访问
stored-the-words-are-there = 文字已出现
stored-the-words-are-not-there = 文字未出现
stored-the-script-asked-to-notify = 脚本要求通知
stored-the-condition-is-met = 条件已满足
stored-the-condition-still-holds-and-you-have-been-told = 条件仍然满足，此前已通知你
stored-there-is-no-new-item-to-tell-of = 没有需要通知的新条目
stored-the-condition-is-not-met = 条件未满足
stored-the-script-decides-and-had-nothing-to-say = 由脚本决定，而它没有发出消息
stored-the-first-result-is-the-baseline = 第一个结果作为基准
stored-a-rule-of-only-if-does-not-hold = --only-if 的规则不成立
stored-the-change-is-not-of-a-kind-that-you-asked-for = 这类变化不是你要求的
stored-the-result-changed = 结果有变化
stored-the-result-is-the-same = 结果没有变化
stored-only-what-has-been-learned-to-be-noise-has-changed = 只有已识别为噪声的内容变了
stored-only-what-differs-between-two-loads-in-a-row-has-changed = 只有每次加载都不同的内容变了
stored-only-order-spelling-relative-times-tracking-or-what-you-ignore-has-changed = 只有顺序、写法、相对时间、跟踪参数或你忽略的内容变了
stored-the-run-was-stopped = 运行被停止
stored-it-will-be-tried-again-first = 会先重试
stored-it-has-stopped-working = 任务不再正常工作
stored-you-have-been-told-of-this-failure-already = 此故障已通知过你
stored-it-had-inputs-of-its-own = 这次运行有自己的输入
stored-it-was-cut-off-while-acting = 操作过程中被打断
stored-it-would-buy-send-or-delete-again = 它会再次购买、发送或删除
stored-it-acts-on-the-site-for-real = 它会在网站上实际操作
stored-it-uses-a-login-or-a-secret = 它要用到登录或密钥
stored-it-can-write-to-your-workspace = 它可以写入你的工作区

## Times. The layout is for strftime.

time-now = 现在
time-ahead = { $number }{ $unit }后
time-ago = { $number }{ $unit }前
time-days = 天
time-hours = 小时
time-minutes = 分钟
time-seconds = 秒
time-layout = %-m月%-d日 %H:%M

## Counts

count-tasks = { $count } 个任务
count-tools = { $count } 个工具
count-items = { $count } 个条目
count-bytes = { $count } 字节

## Joining words

text-comma = ，
text-list-comma = 、
text-and = 和
text-and-also = ，且
text-or = 或
text-comma-and = ，且
text-between-sentences = {""}
text-and-more = 另有 { $more } 项
