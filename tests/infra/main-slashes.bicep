assert rolesUseATilde = armNamesOf(listenedQueues) == ['shop~orders'] && armPathsOf(listenedSubscriptions) == ['Shop.Contracts~OrderPlaced/billing']
assert theHandlerUsesASlash = derivedSettings.SBFUNC_REPLY_ALLOW == 'shop/replies'
