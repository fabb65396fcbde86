module.exports = async () => { process.env.SEEDED = "1"; };
