// Helpers for replay.jsonnet:  local h = import 'replay.libsonnet';
// `more` is merged into the request, for example { expect: 200 }.
// Lists of requests may nest, so a helper that makes several stands in a list like one.
local pairs(fields) =
  if std.isArray(fields) then fields else [[name, fields[name]] for name in std.objectFields(fields)];

{
  get(path, more={}):: { path: path } + more,

  post(path, form, more={}):: { method: 'POST', path: path, form: form } + more,

  json(method, path, body, more={}):: { method: method, path: path, json: body } + more,

  // A shell command beside the app, such as a cron job. `expect` is its exit code.
  run(command, more={}):: { run: command } + more,

  // A capture pattern for the value of the input named `field`, in either attribute order.
  input(field)::
    '<input\\b(?=[^>]*\\sname=["\']?\\Q' + field + '\\E["\'\\s/>])' +
    '[^>]*\\svalue=(?|"([^"]*)"|\'([^\']*)\'|([^\\s>]+))',

  // Opens `page`, then posts `form` to `action` with the page's CSRF token.
  submit(page, action, form, more={}, token='_token'):: [
    $.get(page, { capture: { token: $.input(token) } }),
    $.post(action, [[token, '{{token}}']] + pairs(form), more),
  ],

  // A sign-in that must succeed. Put it first in each sequence that needs it.
  signIn(page, form, action=page, token=null, expect=302)::
    local more = { name: 'sign in', expect: expect };
    if token == null then [$.get(page), $.post(action, form, more)]
    else $.submit(page, action, form, more, token),

  sequence(name, requests, more={}):: { name: name, requests: requests } + more,

  // One request a value. `make` is a function, or a path in which {} stands for the value.
  each(values, make):: [
    if std.isFunction(make) then make(value)
    else $.get(std.join(std.toString(value), std.split(make, '{}')))
    for value in values
  ],

  // One request for each combination of { name: [values] }.
  // `make` is a function, or a path that gets the combination as its query.
  combinations(choices, make)::
    local add(found, name) = [one { [name]: value } for one in found for value in choices[name]];
    [
      if std.isFunction(make) then make(one) else $.get(make, { query: one })
      for one in std.foldl(add, std.objectFields(choices), [{}])
    ],
}
