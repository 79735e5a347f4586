// The type checker knows the browser's globals, so it is the one to look for undefined names.
module.exports = [require("@eslint/js").configs.recommended, { rules: { "no-undef": "off" } }];
