module.exports = Object.freeze({
  amount: '#amount',
  send: 'form.transfer button.send',
  error: '.field-error',
  sent: 'Transfer sent',
  spare: '#spare',
});
