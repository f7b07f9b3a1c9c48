local h = import 'replay.libsonnet';

local signIn = h.signIn('/login', { user: 'editor', password: 'example' }, token='_token');

{
  serve: { docroot: 'public', front_controller: 'index.php', setup: 'php replay/seed.php' },
  normalize: ['csrf'],
  effects: { sqlite: ['/tmp/notes.sqlite'] },
  requests: [
    h.get('/', { expect: 200 }),
    h.get('/style.css'),
    h.each([1, 2, 99], '/notes/{}'),
    h.combinations({ note: [1, 2], code: ['4711', 'abc'] }, '/api/unlock'),
  ],
  sequences: [
    h.sequence('save then read back', [
      signIn,
      h.submit('/', '/notes', { title: 'Replay note' }, { capture: { id: @'Location: /notes/(\d+)' } }),
      h.get('/notes/{{id}}', { name: 'read back', expect: { status: 200, contains: 'Replay note' } }),
    ]),
  ],
}
