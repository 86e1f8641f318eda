"""The paths that are protected in every repository: GitHub's own, and all that instruct or configure an agent host."""

# An agent can be started in any folder, and reads the files of the folders that it works in. So all count at any depth.
_INSTRUCTIONS = (
    "{AGENTS,CLAUDE,GEMINI,QWEN,CRUSH}{,.local,.override}.md",
    "{AGENT,WARP}.md",
    ".{cursor,windsurf,cline,roo,kilocode,continue}rules",
    ".{roo,cline}rules-*",
    ".claude.local.md",
    ".{rules,goosehints,augment-guidelines}",
)
# Hosts read these only at the top, and documents elsewhere have such names.
_TOP_INSTRUCTIONS = "{REVIEW,codex,replit}.md"
_SETTINGS = (
    ".{mcp,claude,crush}.json",
    "{opencode,crush}.{json,jsonc}",
    ".{aider.conf.yml,aider.model.settings.yml,coderabbit.yaml,coderabbit.yml,pr_agent.toml}",
    ".vscode/mcp.json",
)
_OTHER_FILES = (
    ".{claude,codex,gemini,cursor,cursorindexing,aider,cline,roo,codeium,ai,windsurf,continue,augment,qwen}ignore",
    ".{aiexclude,roomodes,kilocodemodes}",
    ".{vscode,zed}/settings.json",
    ".github/copilot-instructions.md",
    ".idx/{airules.md,mcp.json}",
)
_FOLDERS = (
    ".{agent,agents,claude,claude-plugin,codex,gemini,cursor,copilot,windsurf,devin,cline,roo,kilocode,continue}",
    ".{opencode,openhands,amazonq,kiro,junie,qwen,augment,trae,factory,amp,goose}",
    ".{aiassistant,kilo,warp,crush,pi,jules}",
    ".github/{instructions,prompts,agents,skills,hooks,chatmodes}",
)
ALWAYS_PROTECTED = (
    ".github/**",
    _TOP_INSTRUCTIONS,
    *(f"**/{name}" for name in (*_INSTRUCTIONS, *_SETTINGS, *_OTHER_FILES)),
    *(f"**/{name}/**" for name in _FOLDERS),
)

# Those that can send an agent to another file, by `@path` or a link.
INSTRUCTING = (
    _TOP_INSTRUCTIONS,
    *(f"**/{name}" for name in _INSTRUCTIONS),
    *(f"**/{name}/**/*.{{md,mdc}}" for name in _FOLDERS),
    "**/{.github/copilot-instructions,.idx/airules}.md",
    "**/.{claude,cursor,gemini}/{rules,commands,agents}/**",
)

# Those that can name a hook's script, a server to start, or more instructions.
CONFIGURING = (
    *(f"**/{name}" for name in _SETTINGS),
    "**/.{claude,codex,gemini,cursor,qwen,windsurf}/*.{json,toml}",
    ".github/hooks/*.json",
)

# They change how git shows, stores or fetches other files.
GIT_SETTINGS = ("**/.gitattributes", ".gitmodules", ".lfsconfig")
