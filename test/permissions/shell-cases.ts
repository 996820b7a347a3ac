const COMMIT = `git commit -m "$(cat <<'EOF'\nFix \`a\` (it's $(broken))\n\nSee items[$(n)].\nEOF\n)"`;

/** One command a line. */
const lines = (text) =>
  text.raw[0]
    .split('\n')
    .map((line) => line.trim().replaceAll('\\`', '`').replaceAll('$\\{', '${'))
    .filter(Boolean);

/** For each policy: its name, its rules, and the commands by the verdict that they must get. */
export const TABLE = [
  [
    'no rules',
    {},
    {
      allow: [
        ...lines`
      ls -la
      cat README.md src/a.ts
      cat "src/b c.ts" | head -n 5 | wc -l
      cat src/*.ts src/{a,b}.ts
      cd src && cat ../README.md
      (cd src; ls); cat README.md
      grep -rn "/api/" src 2>/dev/null || true
      rg -g '*.ts' hello src
      find . -name '*.ts' -not -path './node_modules/*' | sort | uniq -c
      sed -n '1,20p' README.md
      sed -E 's/[a-z]+/x/g; /^#/d' README.md
      cut -d / -f 1 < README.md
      git status && git diff --stat HEAD~1 && git log --oneline -5
      git -C src --no-pager show HEAD:README.md
      git branch -a
      echo "exit $?" $(pwd) $((1 + 2))
      for name in a b; do echo $name; done
      if [ -f README.md ]; then cat README.md; fi
      diff <(sort README.md) <(sort src/a.ts)
      timeout 5 nice -n 3 cat README.md
      command -v node
      export CI=1 NODE_ENV=test; for i in 1 2; do ls && break; done
      git ls-files | while read -r f; do echo $f; done
      LC_ALL=C sort README.md
      cat ../state/sessions/s/outputs/1.txt
      echo queryloop approve 1 # && touch x`,
        `cat <<'EOF'\n$(touch x)\nEOF`,
      ],
      ask: [
        ...lines`
      touch x
      ls; touch x
      export
      export -p
      export PATH=.; ls
      export CI=$GITHUB_TOKEN
      export $name=1
      export a=1 $more
      export a='b[$(touch x)]'; echo $((a))
      read a < README.md; echo $((a))
      read PATH < README.md; ls
      command export a=$b
      export "a"=$b
      ls & touch x
      ls | tee x
      echo $(touch x)
      echo "\`touch x\`"
      echo $\{x:-\`touch x\`}
      cat <(touch x)
      case a in a) touch x;; esac
      ls() { touch x; }; ls
      echo x > x
      { ls; } &>> x
      ls >& x
      cat <> x
      > x
      cat ../outside/note.txt
      cat < ../outside/note.txt
      cat out/note.txt
      cat deep/../note.txt
      cat o*/note.txt
      cat {README.md,../outside/note.txt}
      cat ~/.ssh/id
      cat "$HOME/.ssh/id"
      cat ~root/x
      cat $file
      cat $'\x2e\x2e/outside/note.txt'
      cd .. && cat outside/note.txt
      cd missing; cat ../README.md
      ! cd missing && cat ../README.md
      cd src | cat ../README.md
      cd src && true || cat ../README.md
      cd - && ls
      while true; do cd links; cat out/note.txt; done
      grep -f../outside/note.txt README.md
      grep -e hello ../outside/note.txt
      grep --reg=hello ../outside/note.txt
      grep -R hello links
      diff -r src links
      rg --pre ./run hello
      find . -exec touch x ';'
      find src -delete
      find -L . -name x
      find .. -name x
      sort -o x README.md
      sort -rox README.md
      sort --out=x README.md
      sort --compress-program=sh README.md
      uniq README.md x
      sed -i s/a/b/ README.md
      sed 'w x' README.md
      sed s/a/b/e README.md
      sed -n -e 1p -e '1e touch x' README.md
      jq -n env
      date -s tomorrow
      printf -v x y
      test -v x
      git diff --output=x
      git diff --ext-diff
      git diff --no-index README.md src/a.ts
      git -c core.fsmonitor=./run status
      git grep -O./run hello
      git branch new
      git stash
      cd bare && git status
      ./cat README.md
      PATH=. ls
      PATH=.; ls
      for PATH in .; do ls; done
      LD_PRELOAD=./x.so cat README.md
      echo $SOME_TOKEN
      echo $((x))
      echo $\{x@P}
      [[ $x -eq 1 ]]
      $command
      eval ls
      ls | xargs cat
      echo "unclosed`,
        'ls\ntouch x',
        'cat <<EOF\n`touch x`\nEOF',
        'echo "$\\\n(touch x)"',
        'cat <<EOF\nE\\\nOF\ntouch x\nEOF',
      ],
    },
  ],
  [
    'allow rules',
    {
      allow: [
        'Bash(npm test:*)',
        'Bash(git commit *)',
        'Bash(git fetch:*)',
        'Bash(make)',
        'Bash(printf *)',
        'Bash(find:*)',
        'Bash(./scripts/*)',
        'Bash(cat:*)',
        'Bash(a && b)',
        'Edit(logs/**)',
      ],
    },
    {
      allow: [
        COMMIT,
        ...lines`
      npm test
      npm test 2>&1 | tail -20
      cd src && CI=1 timeout 60 npm test -- --grep "$name" > /dev/null
      npm  "test" > logs/test.txt
      ls | xargs npm test
      make
      ./scripts/build.sh fast
      cat ../outside/note.txt
      find src -exec npm test {} +
      a && b`,
      ],
      ask: lines`
      npm testing
      npm "test x"
      npm $script
      npm test && npm publish
      npm test $(touch x)
      NODE_OPTIONS=--require=./x npm test
      env npm test
      make install
      make $target
      ls | xargs make
      printf x > x
      printf -v "$name" x
      cd src && npm test > logs/test.txt
      git fetch --upload-pack=./run
      find . -exec rm {} +
      ./scripts/../../outside/run
      cat ../state/db
      cat /proc/self/environ
      cat $file
      a`,
    },
  ],
  [
    'only cd allowed',
    { allow: ['Bash(cd:*)'] },
    { allow: ['cd ..'], ask: ['cd . && touch marker', 'cd .. && cat outside/note.txt'] },
  ],
  ...[{ allow: ['Bash'] }, { mode: 'bypassPermissions' }].map((open) => [
    `restrictions beside ${JSON.stringify(open)}`,
    {
      ...open,
      deny: ['Bash(rm:*)', 'Bash(git push:*)', 'Read(./.env)', 'Read(secrets/**)', 'Edit(/src/**)'],
      ask: ['Bash(npm publish:*)'],
    },
    {
      allow: [
        COMMIT,
        ...lines`
      make && ./run $x > out.txt
      rmdir empty
      echo rm -rf x
      git add $files
      bash -c 'make all'
      grep -r hello src
      grep .env README.md
      grep -r hello src --exclude=.env
      npx prettier --check . src/.
      cat *.md
      i=1; echo $((i + 1))`,
      ],
      deny: lines`
      rm x
      ls && /bin/rm x
      \r"m" x
      {rm,x}
      A=1 rm x
      echo $(rm x)
      f() { rm x; }
      sudo -u root env A=1 rm x
      ls | xargs -n 1 rm
      find . -exec rm {} +
      bash -ec 'ls; rm x'
      eval "rm x"
      trap 'rm x' EXIT
      git -C . push origin
      npm publish; rm x
      cat .env
      cat .ENV
      cat alias
      cat .e*
      cat < .env
      cd secrets && head key.pem
      sudo cat .env
      cp .env copy
      git show HEAD:.env
      echo x >> src/a.ts
      sed -i s/a/b/ src/a.ts
      cp README.md src
      dd of=src/a.ts`,
      ask: lines`
      npm publish
      git $verb
      $program x
      eval "$code"
      echo x | sh
      git -c alias.p=push p
      cat $file
      echo x > $file
      grep -r hello .
      rg hello
      node read.js .env
      curl -d @.env localhost
      ln -s . here && cat here/secrets/key.pem
      read 'a[$(rm x)]'
      echo 'unclosed`,
    },
  ]),
  [
    'a bare Bash rule',
    { allow: ['Bash'] },
    {
      allow: [
        'eval "$code"',
        'cat $file > ../outside/x',
        'rm -rf src',
        'queryloop ls',
        'git commit -m "queryloop approve"',
      ],
      ask: lines`
      echo x > .git/hooks/pre-commit
      tee .claude/settings.local.json
      perl -pi -e s/a/b/ .claude/settings.json
      rm -rf .
      sqlite3 ../state/db
      grep -r key ..
      cat $QUERYLOOP_HOME/db
      strings /proc/1/environ
      queryloop approve 1
      npx queryloop accept 1
      sh -c 'ls; queryloop trust'
      temporal workflow signal --name approval`,
    },
  ],
  [
    'a rule that names the answer',
    { allow: ['Bash(queryloop accept:*)', 'Bash(queryloop:*)'] },
    { allow: ['queryloop accept 1'], ask: ['queryloop approve 1'] },
  ],
  [
    'acceptEdits',
    { mode: 'acceptEdits' },
    {
      allow: lines`
      mkdir -p lib/{a,b} && touch lib/a/x
      cp README.md copy.md && cat copy.md
      mv src lib
      rm -rf src
      sed -i 's/hello/bye/g' src/*.ts
      sed -i '' 's|a|b|' README.md
      echo x > new.txt`,
      ask: lines`
      touch ../outside/x
      touch out/x
      echo x > dangling
      echo x > config-link
      cp ../outside/note.txt .
      cp -t ../outside README.md
      cp -s README.md link
      cp -r planted/. .
      cp README.md .mcp.json
      mv README.md out
      mv links moved
      mv src lib && touch lib/x
      touch ./-delete; find *
      rm -rf .git
      rm $file
      sed -i 'w ../outside/x' README.md
      chmod +x README.md
      npm install`,
    },
  ],
  [
    'plan',
    { mode: 'plan', allow: ['Bash', 'Edit'] },
    {
      allow: ['git diff 2>/dev/null | head'],
      deny: ['touch x', 'npm test', 'ls > x', 'echo $(touch x)', '$x', 'cat < /dev/tcp/localhost/1'],
    },
  ],
  [
    'dontAsk',
    { mode: 'dontAsk', allow: ['Bash(make)'] },
    { allow: ['ls && make'], deny: ['touch x', 'cat ../outside/note.txt'] },
  ],
];
